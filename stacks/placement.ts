import { logicalName } from "@lanyard/deployment";

/** Gives a resource's name in SST's state, and the options that put it inside the component. */
export type Place = (...words: string[]) => { name: string; options: $util.CustomResourceOptions };

/**
 * Version 0.1.0 had no component, so its resources had no parent and no prefix. With `upgrade` each answers to that
 * name too. That is not for every app, where a `Route` or a `Dashboard` may be someone else's.
 */
export const placeUnder =
  (parent: $util.ComponentResource, prefix: string, upgrade: boolean): Place =>
  (...words) => {
    const name = logicalName(...words);
    const aliases = upgrade ? [{ name, parent: $util.rootStackResource }] : [];
    return { name: prefix + name, options: { parent, aliases } };
  };
