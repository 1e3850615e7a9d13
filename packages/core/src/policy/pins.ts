import type { Tags } from "../model.ts";

export interface PinChange {
  key: string;
  pinned: string;
  /** Absent when the tag was removed. */
  live?: string;
}

/** Pins each tag that the file matches on at the value it was first seen with, and says which have since moved. */
export function pinTags(live: Tags, before: Tags, matchedKeys: string[]): { pins: Tags; changes: PinChange[] } {
  const [earlier, now] = [new Map(Object.entries(before)), new Map(Object.entries(live))];
  const pins = matchedKeys.flatMap((key): [string, string][] => {
    const value = earlier.get(key) ?? now.get(key);
    return value === undefined ? [] : [[key, value]];
  });
  const changes = pins.flatMap(([key, pinned]) => (now.get(key) === pinned ? [] : { key, pinned, live: now.get(key) }));
  return { pins: Object.fromEntries(pins), changes };
}
