/** A role that eksctl makes for a service account, as an entry of `workloads`. */

import { stringify } from "yaml";
import { type Equivalent, presetForManagedPolicy, presetForWellKnownPolicy } from "../config/presets/equivalents.ts";
import { presetNamed } from "../config/presets/resolve.ts";
import { POLICY_VERSION, type PolicyDocument } from "../documents/iam-policy/document.ts";
import { placeholdersIn } from "../placeholders.ts";
import type { Draft, DraftCluster, Item } from "./draft.ts";
import type { Field } from "./field.ts";

export interface Workload {
  kind: "pod" | "irsa";
  namespace: string;
  serviceAccount: string;
}

export interface EksctlRole {
  /** The keys of `wellKnownPolicies` that are on. */
  wellKnown: string[];
  policies: string[];
  inline?: unknown;
  boundary?: string;
}

/** A chart often puts its release's name before the usual one. */
function isAddOnItself({ preset }: Equivalent, { serviceAccount }: Workload): boolean {
  const usual = presetNamed(preset).serviceAccount?.split("/")[1];
  return usual === undefined || serviceAccount.endsWith(usual);
}

/** With the policies that are still needed beside it. Nothing, if a well-known policy has no preset that suits. */
function choosePreset({ wellKnown, policies }: EksctlRole, workload: Workload) {
  const [known, another] = wellKnown;
  if (known) {
    const equivalent = another ? undefined : presetForWellKnownPolicy(known);
    return equivalent && isAddOnItself(equivalent, workload) ? { equivalent, policies } : undefined;
  }
  for (const policy of policies) {
    const equivalent = presetForManagedPolicy(policy);
    // Unlike a well-known policy, this one can stay attached as it is.
    if (!equivalent || equivalent.missing.length > 0 || !isAddOnItself(equivalent, workload)) continue;
    return { equivalent, policies: policies.filter((other) => other !== policy) };
  }
  return { equivalent: undefined, policies };
}

/** In a workload, a name in braces is a placeholder, and `${…}` is always a variable. */
function meansTheSameInWorkload({ inline = {}, policies }: EksctlRole): boolean {
  const text = JSON.stringify([inline, policies]);
  return placeholdersIn(text).length === 0 && (!text.includes("${") || Object(inline).Version === POLICY_VERSION);
}

/** The shortest that no other service account has taken, since the role is named after it. */
function keyFor({ items }: Draft, { match }: DraftCluster, { namespace, serviceAccount }: Workload): string {
  const isTaken = (wanted: string) =>
    [...items].some(
      ({ section, key, body }) =>
        section === "workloads" &&
        key === wanted &&
        (body.clusters !== match || body.serviceAccount !== `${namespace}/${serviceAccount}`),
    );
  const longest = [serviceAccount, namespace, match.name, match.region].filter(Boolean).join("_");
  return [serviceAccount, `${serviceAccount}_${namespace}`].find((key) => !isTaken(key)) ?? longest;
}

/** Gives the entry, or what the user must do to have one. Nothing, if the role cannot be written as a workload. */
export function importAsWorkload(draft: Draft, cluster: DraftCluster, at: Field, workload: Workload, role: EksctlRole) {
  const chosen = choosePreset(role, workload);
  const boundary = role.boundary && /^arn:[a-z-]+:iam::\d{12}:policy\/(.+)$/.exec(role.boundary)?.[1];
  const statements = (role.inline as Partial<PolicyDocument> | undefined)?.Statement;
  const losesPart = (role.boundary && !boundary) || (role.inline && !statements);
  if (!chosen || losesPart || !meansTheSameInWorkload(role)) return undefined;

  const { equivalent, policies } = chosen;
  const key = keyFor(draft, cluster, workload);
  const body = {
    clusters: cluster.match,
    preset: equivalent?.preset,
    serviceAccount: `${workload.namespace}/${workload.serviceAccount}`,
    method: workload.kind,
    policies: policies.length > 0 ? policies : undefined,
    statements,
    boundary,
  };
  const narrower = equivalent?.narrower && [
    `The preset ${equivalent.preset} may allow less than eksctl did.`,
    equivalent.note,
  ];
  const warning = (narrower || []).filter(Boolean).join(" ");
  if (equivalent && equivalent.missing.length > 0) {
    const wanted = equivalent.missing.map((keys) => keys.map((name) => `with.${name}`).join(" or ")).join(" and ");
    const blanks = Object.fromEntries(equivalent.missing.map(([name]) => [name, []]));
    const entry = stringify({ ...body, with: blanks }, { collectionStyle: "flow", lineWidth: 0 }).trim();
    return { advice: `Fill in ${wanted}, and add this under workloads: \`${key}: ${entry}\`. ${warning}`.trim() };
  }
  const item: Item = draft.workload(at, key, body);
  if (warning) item.caveats.push(`workloads.${key}: ${warning}`);
  return item;
}
