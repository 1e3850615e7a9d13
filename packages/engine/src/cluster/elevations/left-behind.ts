/** An admin can bind themselves. Such bindings are not Lanyard's to remove, so they are reported. */

import { adminLevelsOf, type Elevation } from "@lanyard/core/elevation";
import { inParallel } from "../../async.ts";
import { verdictOf } from "../../errors.ts";
import { keyOfObject } from "../../kubernetes/client.ts";
import { BINDING_SHAPE, BINDINGS, type Binding } from "../kinds/binding.ts";
import { ELEVATION } from "../kinds/elevation.ts";
import type { KindContext } from "../kinds/kind.ts";

const reaches = ({ subjects = [] }: Binding, { username, groups = [] }: Elevation) =>
  subjects.some(({ kind, name }) => (kind === "User" ? name === username : kind === "Group" && groups.includes(name)));

/** Those that name the person or one of their groups, wherever the elevation lets them bind. */
export async function bindingsReaching({ api }: KindContext, elevation: Elevation): Promise<Binding[]> {
  const namespaces = adminLevelsOf(elevation).map(({ namespace }) => namespace);
  const paths = namespaces.includes(undefined)
    ? BINDING_SHAPE.collections
    : [...new Set(namespaces)].map((namespace) => BINDING_SHAPE.path(namespace));
  const lists = await inParallel(paths, (path) => api.kube.list<Binding>(path));
  return lists.flat().filter((binding) => reaches(binding, elevation));
}

/** By its claim, since the holder could copy a mark. */
async function isLanyards({ pass: { records } }: KindContext, binding: Binding): Promise<boolean> {
  const key = keyOfObject(binding);
  return Boolean((await records.liveClaim(ELEVATION, key)) ?? (await records.liveClaim(BINDINGS, key)));
}

async function findLeftBehind(context: KindContext, elevation: Elevation): Promise<string[]> {
  const { boundBefore, leftBehind = [] } = elevation;
  if (elevation.clusterCreatedAt !== context.cluster.createdAt) return [];
  const bindings = await bindingsReaching(context, elevation);
  if (!boundBefore) return leftBehind.filter((key) => bindings.map(keyOfObject).includes(key));
  const added = bindings.filter(({ metadata: { uid = "" } }) => !boundBefore.includes(uid));
  return (await inParallel(added, async (one) => ((await isLanyards(context, one)) ? [] : keyOfObject(one)))).flat();
}

/** For one that is over. Raises a finding for each such binding, for as long as it gives the person access. */
export async function reportLeftBehind(context: KindContext, job: string, elevation: Elevation): Promise<Elevation> {
  if (!elevation.boundBefore && !elevation.leftBehind) return elevation;
  const { findings, requeue } = context.pass;
  const checked = await findLeftBehind(context, elevation).then(
    (keys) => ({ ...elevation, boundBefore: undefined, leftBehind: keys.length > 0 ? keys : undefined }),
    (error) => {
      const problem = verdictOf(error);
      if (!elevation.boundBefore) return elevation;
      findings.raise(job, `elevation ${elevation.id}`, problem);
      requeue.retryAfter(job, problem);
      return elevation;
    },
  );
  const { id, person } = elevation;
  const message = `This binding came to give ${person.name} access during the elevation ${id}, which is over, and still does.`;
  for (const key of checked.leftBehind ?? []) findings.raise(job, key, { reason: "BindingLeftBehind", message });
  return checked;
}
