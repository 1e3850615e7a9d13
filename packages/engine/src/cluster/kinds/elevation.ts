import { type BindingSpec, bindingComparison, isLive } from "@lanyard/core/plan";
import { inParallel } from "../../async.ts";
import { ABSENT, attempt } from "../../converge/kind.ts";
import { markFor } from "../../converge/pass.ts";
import { keyOfObject, splitObjectKey } from "../../kubernetes/client.ts";
import { BINDING_SHAPE, type Binding } from "./binding.ts";
import type { ClusterKind, KindContext } from "./kind.ts";
import { objectKind } from "./objects.ts";

export const ELEVATION = "elevation";

export interface ElevationKind extends ClusterKind<BindingSpec> {
  uidOf(key: string): Promise<string | undefined>;
}

/**
 * The bindings that name one person. That person may be able to edit them, so a binding is Lanyard's by the uid in its
 * claim, whatever has become of its mark.
 */
export function elevationKind(context: KindContext): ElevationKind {
  const { pass, api } = context;
  const pathOf = (key: string) => BINDING_SHAPE.path(splitObjectKey(key).namespace, splitObjectKey(key).name);
  /** Of each binding as it was last read, until it is written. */
  const uids = new Map<string, string | undefined>();
  const objects = objectKind<BindingSpec, Binding>(context, {
    ...BINDING_SHAPE,
    specOf(binding) {
      uids.set(keyOfObject(binding), binding.metadata.uid);
      return BINDING_SHAPE.specOf(binding);
    },
  });

  async function remove(key: string) {
    const uid = uids.get(key);
    if (!uid) return;
    // Neither write names its resourceVersion, which the holder could keep changing.
    await api.kube.delete(pathOf(key), { metadata: { ...splitObjectKey(key), uid } });
    const left = await api.kube.get<Binding>(pathOf(key));
    if (left?.metadata.uid !== uid) return;
    // A finalizer keeps a deleted binding, and in force.
    const emptied = { ...left, subjects: [], metadata: { ...left.metadata, finalizers: [] } };
    await api.kube.overwrite(pathOf(key), emptied);
  }

  return {
    ...bindingComparison,
    name: ELEVATION,
    noun: "elevation's binding",
    needs: "cluster-admin",
    originOf: () => ({ job: ELEVATION }),
    keys: objects.keys,
    uidOf: async (key) => uids.get(key) ?? (await api.kube.get(pathOf(key)))?.metadata.uid,

    async read(key, about) {
      uids.delete(key);
      const found = await objects.read(key, about);
      const { claim, desired } = about;
      const mark = markFor(pass, ELEVATION, key, claim && { principal: claim.principal });
      if (found.state !== "present" || !claim) return found;
      if (found.mark?.claim === mark.claim && found.mark.deployment === mark.deployment) return found;
      // Its name was claimed before it was made, which serves until the uid is recorded.
      if (claim.uid ? claim.uid === uids.get(key) : isLive(claim)) return { ...found, mark };
      return desired ? found : ABSENT;
    },

    write: (steps) =>
      inParallel(steps, async (step) => {
        if (step.action === "delete") return attempt(() => remove(step.key));
        uids.delete(step.key);
        return (await objects.write([step]))[0];
      }),

    // Handed over, it would never end.
    unmark: remove,
  };
}
