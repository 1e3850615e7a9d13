/** What a sweep would change: the same passes, without a lease. */

import { isFailure, type Principal } from "@lanyard/core";
import { formatMark, MARK_KEY } from "@lanyard/core/plan";
import { watchedRegions } from "@lanyard/core/policy";
import { type Finding, type Status, statusesWithoutCluster } from "@lanyard/core/requests";
import { surveyTrust } from "@lanyard/engine/account/checks";
import { inParallel, together } from "@lanyard/engine/async";
import { listClusters } from "@lanyard/engine/aws/eks";
import { principalsIn, readAccount } from "@lanyard/engine/aws/iam";
import { pruneBindings } from "@lanyard/engine/cluster/bindings";
import { openSite } from "@lanyard/engine/cluster/open";
import { prepare } from "@lanyard/engine/cluster/prepare";
import { survey } from "@lanyard/engine/cluster/survey";
import { reconcileDeclared } from "@lanyard/engine/declared/reconcile";
import { explain } from "@lanyard/engine/errors";
import { Pass } from "@lanyard/engine/pass/pass";
import { accountScope, clusterScope, enrolledAccounts } from "@lanyard/engine/runtime";
import { hasDeclared } from "@lanyard/engine/scopes/account";
import { directoryFrom } from "@lanyard/engine/state/directory";
import { type ClusterRecord, knownClusters } from "@lanyard/engine/state/fleet";
import type { Change } from "@lanyard/engine/state/history";
import { type Connection, RUNTIME } from "./connection.ts";

export interface Plan {
  /** `enforced` is false where the mode is observe. */
  changes: (Change & { scope: string; enforced: boolean })[];
  /** Words that would not be granted. */
  refusals: Status[];
  findings: Finding[];
  /** What could not be read, so that the plan says nothing of it. */
  unknown: { scope: string; message: string }[];
}

/** Declared roles that are not made yet, so that the plan shows what they will be given. */
function plannedRoles({ planned, runtime }: Pass): Principal[] {
  const { partition, account, deployment } = runtime;
  return planned.flatMap(({ kind, action, after }) => {
    if (kind !== "role" || action !== "create") return [];
    const { name, path } = after as Principal;
    const arn = `arn:${partition}:iam::${account}:role${path}${name}`;
    const tags = { [MARK_KEY]: formatMark({ deployment, claim: "planned" }) };
    return { type: "role", account, name, path, arn, id: "PLANNED", tags, groups: [] };
  });
}

export async function plan({ [RUNTIME]: base }: Connection, progress?: (scope: string) => void): Promise<Plan> {
  const runtime = { ...base };
  const result: Plan = { changes: [], refusals: [], findings: [], unknown: [] };
  const seen = new Set<string>();
  function take({ scope, planned, statuses, raised }: Pass) {
    for (const change of planned) {
      const id = `${scope} ${change.kind} ${change.key} ${change.action}`;
      if (!seen.has(id)) result.changes.push({ scope, ...change });
      seen.add(id);
    }
    const coming = ["Planned", "ObserveMode", "AwaitingTrust", "Drift"];
    const notes = [...statuses.filter(({ state }) => state !== "granted"), ...raised].filter(
      ({ reason }) => !coming.includes(reason),
    );
    for (const note of notes) {
      if (isFailure(note.reason)) result.unknown.push({ scope, message: note.message });
      else if ("state" in note) result.refusals.push(note);
      else result.findings.push(note);
    }
  }
  async function reading<T>(scope: string, read: () => Promise<T[]>): Promise<T[]> {
    progress?.(scope);
    return read().catch((error) => {
      result.unknown.push({ scope, message: explain(error).message });
      return [];
    });
  }

  async function planAccount(account: string) {
    const pass = new Pass(runtime, accountScope(runtime, account));
    const [principals, ...clusters] = await Promise.all([
      reading(pass.scope, async () => {
        const declared = await hasDeclared(pass);
        const details = readAccount(runtime.aws.iam(account), declared);
        const listed = details.then(principalsIn);
        // Neither writes, so their reads need no order.
        const [found, trusts] = await together([
          listed,
          listed.then((all) => surveyTrust(pass, account, all)),
          declared && reconcileDeclared(pass, details),
        ]);
        for (const one of [pass, ...trusts]) take(one);
        return [[...found, ...plannedRoles(pass)]];
      }),
      ...watchedRegions(runtime.config, account, runtime.region).map((region) =>
        reading(pass.scope, async () => {
          const names = await listClusters(runtime.aws.eks({ account, region }));
          return names.map((name) => clusterScope(runtime, account, region, name));
        }),
      ),
    ]);
    return { account, principals: principals[0], clusters: clusters.flat() };
  }

  const [accounts, known] = await together([
    inParallel(enrolledAccounts(runtime), planAccount),
    knownClusters(runtime),
  ]);

  const principals = accounts.flatMap((one) => one.principals ?? []);
  const directory = directoryFrom(runtime, principals);
  const unread = accounts.flatMap((one) => (one.principals ? [] : one.account));
  runtime.directory = {
    candidates: directory.candidates,
    // Those of an account that could not be read are left out: they are unknown, not missing.
    lookUp: (subjects) => directory.lookUp(subjects.filter((subject) => !unread.includes(subject.slice(0, 12)))),
  };
  const scopes = new Set([...accounts.flatMap((one) => one.clusters), ...known.map(({ arn }) => arn)]);
  const fleet = await inParallel(scopes, (scope) =>
    reading(scope, async (): Promise<ClusterRecord[]> => {
      const pass = new Pass(runtime, scope);
      const opened = await openSite(pass);
      if ("site" in opened) {
        for await (const chunk of survey(opened.site, await prepare(opened))) take(chunk.pass);
        await pruneBindings(opened.site);
      }
      take(pass);
      return "site" in opened ? [opened.site.record] : [];
    }),
  );
  result.refusals.push(
    ...principals.flatMap((one) => statusesWithoutCluster(one, fleet.flat(), runtime.now(), runtime.now())),
  );
  result.changes.sort(
    (a, b) => a.scope.localeCompare(b.scope) || a.kind.localeCompare(b.kind) || a.key.localeCompare(b.key),
  );
  result.unknown = [...new Map(result.unknown.map((one) => [one.scope + one.message, one])).values()];
  return result;
}
