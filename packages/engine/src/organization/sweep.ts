/** The organization's sweep: it stores the list of accounts, starts the sweeps of new ones, and reports the rest. */

import type { Reason } from "@lanyard/core";
import { type AccountState, enrolledAccounts, organizationAccounts } from "../accounts.ts";
import { inParallel } from "../async.ts";
import { describeCluster } from "../aws/eks.ts";
import type { Pass } from "../converge/pass.ts";
import type { Runtime } from "../runtime.ts";
import { accountScope } from "../scopes.ts";
import { saveSweepTime } from "../state/fleet.ts";
import { CLUSTER, SWEEP } from "../state/jobs.ts";
import { type AccountList, readAccountList, saveAccountList } from "../state/organization.ts";
import { accessOf, describeLeftBehind, type GrantedAccess, readGrantedAccess } from "./left-behind.ts";
import { nextAccountList } from "./list.ts";
import { withOrganization } from "./stored.ts";

/** What the findings are filed under. */
const ACCOUNTS = "accounts";

/** Gives the runtime with the accounts as they now are. */
export async function sweepOrganization(pass: Pass): Promise<Runtime> {
  const { runtime: before, scope, records, findings, requeue } = pass;
  const { organization } = before.config;
  findings.reset(ACCOUNTS);
  const last = await readAccountList(before);
  if (!organization) {
    await saveAccountList(records, withNoneEnrolled(last));
    return before;
  }
  requeue.at(SWEEP, pass.now + before.config.sweep.every);

  const next = await nextAccountList(pass, organization, last);
  const { list, listing } = next;
  await saveAccountList(records, list);
  const runtime = await withOrganization(before, list);
  // After a crash here the tick starts these, as it does for any account whose sweep is overdue.
  const known = new Set(enrolledAccounts(before));
  const joined = enrolledAccounts(runtime).filter((id) => !known.has(id));
  await requeue.addNow(
    ...joined.map((id) => ({ scope: accountScope(runtime, id), name: SWEEP, lane: "sweep" as const })),
  );

  await reportAccounts({ ...pass, runtime }, next);
  for (const [parent, why] of listing.failures) {
    const message = `${parent} could not be listed, so no account joins or departs there: ${why}`;
    findings.raise(ACCOUNTS, parent, { reason: "OrganizationNotListed", message });
  }
  if (listing.failures.size > 0) requeue.retry(SWEEP);
  else await saveSweepTime(records, scope, pass.now);
  return runtime;
}

/** For a file that has lost its `organization`. Should that come back, only a new listing enrols an account again. */
function withNoneEnrolled({ accounts, listedAt }: AccountList): AccountList {
  const entries = Object.entries(accounts).map(([id, entry]) => [id, { ...entry, parent: "" }]);
  return { accounts: Object.fromEntries(entries), parents: [], listedAt };
}

async function reportAccounts(pass: Pass, { listing, waits }: Awaited<ReturnType<typeof nextAccountList>>) {
  const { runtime, findings } = pass;
  const report = (id: string, reason: Reason, what: string) => {
    const name = listing.accounts.get(id)?.name;
    const message = `Account ${id}${name ? ` (${name})` : ""} ${what}`;
    findings.raise(ACCOUNTS, accountScope(runtime, id), { reason, message });
  };
  // Without a complete listing, one that was pending may not have been tried again.
  if (listing.failures.size > 0) await findings.keep(ACCOUNTS, "AccountPending");
  for (const [id, wait] of waits) report(id, "AccountPending", `is pending. ${wait}`);

  // To put an account that has gone under `except` is to say that it is known.
  const unacknowledged = (state: AccountState) =>
    organizationAccounts(runtime, state).filter((id) => !runtime.config.organization?.except.includes(id));
  const suspended = unacknowledged("suspended");
  const departed = [...unacknowledged("departed"), ...organizationAccounts(runtime, "excepted")];
  if (suspended.length + departed.length === 0) return;

  const granted = await readGrantedAccess(runtime);
  for (const id of suspended) {
    report(id, "AccountSuspended", `is suspended or closed. ${describeLeftBehind(accessOf(id, granted))}`);
  }
  await inParallel(departed, async (id) => {
    const access = await withoutDeletedClusters(pass, id, accessOf(id, granted));
    if (access.length === 0) return;
    report(
      id,
      "AccountDeparted",
      `is no longer among the organization's enrolled accounts. ${describeLeftBehind(access)}`,
    );
  });
}

/** No event or sweep tells of a departed account's clusters. One that has been deleted gets a job, which forgets it. */
async function withoutDeletedClusters({ aws, requeue }: Pass, account: string, access: GrantedAccess[]) {
  const deleted = new Set<string>();
  for (const arn of new Set(access.flatMap(({ cluster }) => (cluster.account === account ? cluster.arn : [])))) {
    const exists = await describeCluster(aws, arn).then(Boolean, () => "unknown");
    if (!exists) deleted.add(arn);
  }
  requeue.add(...[...deleted].map((scope) => ({ scope, name: CLUSTER })));
  return access.filter(({ cluster }) => !deleted.has(cluster.arn));
}
