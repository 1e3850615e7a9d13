/** What a cluster holds now. */

import type { ListedRow } from "../documents/aws-auth/effect.ts";
import type { Cluster, WorkloadWord } from "../model.ts";
import { DEAD_ENTRY } from "../plan/dead-entry.ts";
import type { EntrySpec } from "../plan/desired/entry.ts";
import type { AssociationSpec } from "../plan/desired/workload.ts";
import type { Lookup } from "../policy/decide.ts";
import { orProblem } from "../typed.ts";
import { principalOf, spelt } from "./access.ts";
import { LANYARDS_OWN, WHOLE_ACCOUNT } from "./aws-auth.ts";
import { Draft } from "./draft.ts";
import { finish, type Imported } from "./finish.ts";

/** `marked`: some deployment of Lanyard made it. */
type Found<Spec> = { key: string; spec: Spec; marked: boolean };

export interface LiveCluster {
  cluster: Cluster;
  /** The account that Lanyard runs in. */
  home: string;
  entries: (Found<EntrySpec> & { dead: boolean })[];
  rows: (ListedRow & { marked: boolean })[];
  accounts: string[];
  associations: Found<AssociationSpec>[];
  serviceAccounts: Found<{ role: string }>[];
  /** What IAM says of the ARNs above. */
  lookUp(arn: string): Lookup;
  /** What could not be read. */
  gaps: string[];
}

export function importLive(live: LiveCluster): Imported {
  const { name, region, account } = live.cluster;
  const draft = new Draft({ name, region, account });
  const at = { where: name };
  const cluster = draft.cluster(at);
  for (const gap of live.gaps) draft.note(at, gap);
  for (const id of live.accounts) draft.leaveOut(at, `account ${id}`, WHOLE_ACCOUNT);

  cluster.lookUp = live.lookUp;

  function objectionTo(marked: boolean, arn: string): string | undefined {
    if (marked) return LANYARDS_OWN;
    const isGone = live.lookUp(arn) === "missing";
    return isGone ? `IAM has no ${arn}, and a new one of that name would inherit the grant.` : undefined;
  }
  function carries({ key, marked }: Found<unknown>, arn: string, objection?: string): boolean {
    const why = objectionTo(marked, arn) ?? objection;
    if (why) draft.leaveOut(at, key, why);
    return !why;
  }
  function grantWorkload(kind: WorkloadWord["kind"], key: string, role: string, options: object = {}) {
    const [namespace = "", serviceAccount = ""] = key.split("/");
    // A role that does not trust the workload today must not begin to.
    const grant = () => ({ [kind]: [spelt({ kind, namespace, serviceAccount })], ...options, trust: "check" });
    const outcome = orProblem(() => draft.grant(at, cluster, principalOf(role), grant()));
    if ("problem" in outcome) draft.leaveOut(at, key, outcome.problem);
  }

  for (const entry of live.entries) {
    const { key: arn, spec } = entry;
    // EKS itself gives a node's entry its username and groups.
    const asked = spec.type === "STANDARD" ? spec : { ...spec, groups: [] };
    cluster.entries.push({
      ...at,
      arn,
      spec: carries(entry, arn, entry.dead ? DEAD_ENTRY : undefined) ? asked : undefined,
    });
  }
  for (const { key, row, marked } of live.rows) {
    cluster.rows.push({ ...at, key, row, objection: objectionTo(marked, row.arn) });
  }
  for (const found of live.associations) {
    const { role, targetRole, policy, sessionTags, owner } = found.spec;
    if (!carries(found, role, owner && `It belongs to the add-on ${owner}.`)) continue;
    const disableSessionTags = (!sessionTags && !policy) || undefined;
    grantWorkload("pod", found.key, role, { targetRole, sessionPolicy: policy, disableSessionTags });
  }
  for (const { key, spec } of live.serviceAccounts.filter((one) => carries(one, one.spec.role))) {
    grantWorkload("irsa", key, spec.role);
  }
  return finish(draft, account === live.home ? [] : [{ id: account }]);
}
