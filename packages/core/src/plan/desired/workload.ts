import { samePolicy } from "../../documents/iam-policy/compare.ts";
import type { PolicyDocument } from "../../documents/iam-policy/document.ts";
import type { TrustNeed } from "../../documents/trust/need.ts";
import type { WorkloadWord } from "../../model.ts";
import { distinctGrants, type Grant, lastEnd } from "../../requests/grant.ts";
import { formatWord } from "../../requests/words.ts";
import type { Comparison } from "../resource.ts";

/** One service account's use of one role, by one mechanism, with every grant that asks for it. */
export interface Workload {
  /** `<namespace>/<service account>`. */
  key: string;
  word: WorkloadWord;
  grants: Grant[];
}

export function workloadsIn(grants: Grant[], kind: WorkloadWord["kind"]): Workload[] {
  const workloads = new Map<string, Workload>();
  for (const grant of distinctGrants(grants)) {
    const { word } = grant;
    if (word.kind !== kind || !("serviceAccount" in word)) continue;
    const key = formatWord(word);
    workloads.set(key, { key, word, grants: [...(workloads.get(key)?.grants ?? []), grant] });
  }
  return [...workloads.values()];
}

export interface AssociationSpec {
  role: string;
  targetRole?: string;
  policy?: PolicyDocument;
  sessionTags: boolean;
  /** The add-on that owns it. Never desired. */
  owner?: string;
}

export function associationFor(role: string, { grants }: Pick<Workload, "grants">): AssociationSpec {
  const options = grants.flatMap((grant) => grant.options ?? []);
  const policy = options.find((option) => option.sessionPolicy)?.sessionPolicy;
  const sessionTags = !policy && !options.some((option) => option.disableSessionTags);
  return { role, targetRole: options.find((option) => option.targetRole)?.targetRole, policy, sessionTags };
}

export const associationComparison: Comparison<AssociationSpec> = {
  same: (a, b) =>
    a.role === b.role &&
    a.targetRole === b.targetRole &&
    a.sessionTags === b.sessionTags &&
    (a.policy && b.policy ? samePolicy(a.policy, b.policy) : a.policy === b.policy),
};

/** What a cluster asks of a role's trust policy. */
export interface TrustRequest {
  need: TrustNeed;
  until?: number;
  /** `trust: check`: a statement may stay, but none is added. */
  check: boolean;
}

export function trustRequestFor(cluster: string, role: string, workload: Workload, provider: string): TrustRequest {
  const { kind, namespace, serviceAccount } = workload.word;
  const place = { cluster, namespace, serviceAccount };
  return {
    need:
      kind === "pod"
        ? { ...place, kind, sessionTags: associationFor(role, workload).sessionTags }
        : { ...place, kind, provider },
    until: lastEnd(workload.grants),
    check: workload.grants.some(({ trust }) => trust === "check"),
  };
}
