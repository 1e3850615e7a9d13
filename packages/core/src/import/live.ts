/** What a cluster holds now. */

import type { Row } from "../documents/aws-auth/read.ts";
import type { Cluster, WorkloadWord } from "../model.ts";
import type { EntrySpec } from "../plan/desired/entry.ts";
import { authKeyOf } from "../plan/desired/row.ts";
import type { AssociationSpec } from "../plan/desired/workload.ts";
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
  entries: Found<EntrySpec>[];
  rows: Found<Row>[];
  accounts: string[];
  associations: Found<AssociationSpec>[];
  serviceAccounts: Found<{ role: string }>[];
  /** The ARNs above of which IAM says that they do not exist. */
  deleted: Set<string>;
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

  function carries({ key, marked }: Found<unknown>, arn: string, objection?: string): boolean {
    const gone = live.deleted.has(arn) && `IAM has no ${arn}, and a new one of that name would inherit the grant.`;
    const why = (marked && LANYARDS_OWN) || gone || objection;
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
    cluster.entries.push({ ...at, arn, spec: carries(entry, arn) ? asked : undefined });
  }
  for (const found of live.rows.filter((one) => carries(one, one.key))) {
    cluster.rows.push({ ...at, key: authKeyOf(found.key), row: found.spec });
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
