import { usesOperatorKinds } from "@lanyard/core/config";
import { type Delete, MARK_KEY, parseMark } from "@lanyard/core/plan";
import { parseWords } from "@lanyard/core/requests";
import { markTag } from "../../aws/iam.ts";
import { ABSENT, eachStep } from "../../converge/kind.ts";
import {
  corePath,
  type KubernetesObject,
  keyOfObject,
  serviceAccountPath,
  splitObjectKey,
} from "../../kubernetes/client.ts";
import { RESOURCES } from "../../state/resources.ts";
import type { ClusterKind, KindContext } from "./kind.ts";
import { without } from "./objects.ts";

export const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";
export const AUDIENCE_ANNOTATION = "eks.amazonaws.com/audience";
/** On a service account that Lanyard made, and may therefore delete. */
const CREATED = "lanyard/created";
const OWN_ANNOTATIONS = [ROLE_ANNOTATION, MARK_KEY, CREATED];

/** Whether Lanyard made it, and no chart or person has put anything on it since. */
function isOnlyOurs({ metadata, apiVersion, kind, ...fields }: KubernetesObject): boolean {
  const added = Object.keys({ ...fields, ...metadata.labels, ...without(metadata.annotations, ...OWN_ANNOTATIONS) });
  return Boolean(metadata.annotations?.[CREATED]) && added.length === 0;
}

export interface ServiceAccountSpec {
  role?: string;
}

/** The IRSA annotation on a service account, by `<namespace>/<name>`. */
export function serviceAccountKind({ pass, api }: KindContext): ClusterKind<ServiceAccountSpec> {
  async function annotate(key: string, drop: string[], add: Record<string, string> = {}) {
    const fresh: KubernetesObject = {
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { ...splitObjectKey(key), annotations: { [CREATED]: "true" } },
    };
    const object = (await api.serviceAccount(key)) ?? fresh;
    const annotations = { ...without(object.metadata.annotations, ...drop), ...add };
    api.serviceAccount.forget(key);
    await api.kube.save(serviceAccountPath(key), { ...object, metadata: { ...object.metadata, annotations } });
  }

  const unmark = (key: string) => annotate(key, [MARK_KEY, CREATED]);

  /** Pods that have moved to Pod Identity, or are about to, still run as the service account. */
  const isAssociated = async (key: string) =>
    (await pass.records.liveClaim("association", key)) ?? (await api.associationId(key));

  async function withdraw({ key, observed: { spec }, claim }: Delete<ServiceAccountSpec>) {
    const object = await api.serviceAccount(key);
    if (!object) return;
    const repointed = spec.role && spec.role !== claim.spec.role && spec.role !== claim.applied?.role;
    if (repointed) return unmark(key);
    if (!isOnlyOurs(object) || (await isAssociated(key))) return annotate(key, OWN_ANNOTATIONS);
    api.serviceAccount.forget(key);
    await api.kube.delete(serviceAccountPath(key), object);
  }

  return {
    name: "service-account",
    noun: "service account annotation",
    needs: "edit",
    contested: true,
    adoptable: true,
    originOf: (key, { spec }) => ({ principalArn: spec.role, words: parseWords("irsa", key) }),
    exceeds: (a, b) => a.role !== undefined && a.role !== b.role,
    // A chart that names the same role has done the job.
    usable: (observed, desired) => observed.role === desired.role,
    keys: async () =>
      (await api.kube.list(corePath("serviceaccounts")))
        .filter((found) => found.metadata.annotations?.[MARK_KEY])
        .map(keyOfObject),

    async read(key) {
      const { [ROLE_ANNOTATION]: role, [MARK_KEY]: mark } = (await api.serviceAccount(key))?.metadata.annotations ?? {};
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

/** The same for aws-iam-operator's `createServiceAccount`. It has marks of its own, since no word asks for it. */
export function roleServiceAccountKind(context: KindContext): ClusterKind<ServiceAccountSpec> {
  const kind = serviceAccountKind(context);
  return {
    ...kind,
    name: "role-service-account",
    clusterWide: true,
    adoptable: false,
    originOf: () => ({ job: RESOURCES }),
    keys: usesOperatorKinds(context.pass.runtime.config) ? kind.keys : undefined,
  };
}
