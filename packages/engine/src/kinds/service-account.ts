import { type Delete, MARK_KEY, parseMark } from "@lanyard/core/plan";
import { markTag } from "../aws/iam.ts";
import type { Site } from "../cluster/site.ts";
import { corePath, type KubeObject } from "../kubernetes/client.ts";
import { ABSENT, eachStep, type Kind } from "../pass/kind.ts";
import { liveClaim } from "../state/needs.ts";
import { keyOfObject, splitObjectKey, without } from "./objects.ts";

export const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";
export const AUDIENCE_ANNOTATION = "eks.amazonaws.com/audience";
/** On a service account that Lanyard made, and may therefore delete. */
const CREATED = "lanyard/created";
const OWN_ANNOTATIONS = [ROLE_ANNOTATION, MARK_KEY, CREATED];

/** Whether Lanyard made it, and no chart or person has put anything on it since. */
function isOnlyOurs({ metadata, apiVersion, kind, ...fields }: KubeObject): boolean {
  const added = Object.keys({ ...fields, ...metadata.labels, ...without(metadata.annotations, ...OWN_ANNOTATIONS) });
  return Boolean(metadata.annotations?.[CREATED]) && added.length === 0;
}

export interface ServiceAccountSpec {
  role?: string;
}

export function serviceAccountPath(key: string): string {
  const { namespace, name } = splitObjectKey(key);
  return corePath("serviceaccounts", namespace, name);
}

/** The IRSA annotation on a service account, by `<namespace>/<name>`. */
export function serviceAccountKind(site: Site): Kind<ServiceAccountSpec> {
  async function annotate(key: string, drop: string[], add: Record<string, string> = {}) {
    const fresh: KubeObject = {
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { ...splitObjectKey(key), annotations: { [CREATED]: "true" } },
    };
    const object = (await site.reads.serviceAccount(key)) ?? fresh;
    const annotations = { ...without(object.metadata.annotations, ...drop), ...add };
    site.reads.serviceAccount.forget(key);
    await site.kube.save(serviceAccountPath(key), { ...object, metadata: { ...object.metadata, annotations } });
  }

  const unmark = (key: string) => annotate(key, [MARK_KEY, CREATED]);

  /** Pods that have moved to Pod Identity, or are about to, still run as the service account. */
  const isAssociated = async (key: string) =>
    (await liveClaim(site.pass, site.kinds.association.name, key)) ?? (await site.reads.associationId(key));

  async function withdraw({ key, observed: { spec }, claim }: Delete<ServiceAccountSpec>) {
    const object = await site.reads.serviceAccount(key);
    if (!object) return;
    const repointed = spec.role && spec.role !== claim.spec.role && spec.role !== claim.applied?.role;
    if (repointed) return unmark(key);
    if (!isOnlyOurs(object) || (await isAssociated(key))) return annotate(key, OWN_ANNOTATIONS);
    site.reads.serviceAccount.forget(key);
    await site.kube.delete(serviceAccountPath(key), object);
  }

  return {
    name: "service-account",
    noun: "service account annotation",
    contested: true,
    exceeds: (a, b) => a.role !== undefined && a.role !== b.role,
    // A chart that names the same role has done the job.
    usable: (observed, desired) => observed.role === desired.role,
    keys: async () =>
      (await site.kube.list(corePath("serviceaccounts")))
        .filter((found) => found.metadata.annotations?.[MARK_KEY])
        .map(keyOfObject),

    async read(key) {
      const { [ROLE_ANNOTATION]: role, [MARK_KEY]: mark } =
        (await site.reads.serviceAccount(key))?.metadata.annotations ?? {};
      return role || mark ? { state: "present", spec: { role }, mark: parseMark(mark) } : ABSENT;
    },

    write: eachStep((step) =>
      step.action === "delete"
        ? withdraw(step)
        : annotate(step.key, [], { [ROLE_ANNOTATION]: step.desired.spec.role ?? "", ...markTag(step.mark) }),
    ),

    unmark,
  };
}
