/** Access that Lanyard does not own, and that someone should know of. */

import { type Cluster, principalKeyOf, principalKeyOfArn, type Reason } from "@lanyard/core";
import { type Row, readableRows } from "@lanyard/core/documents";
import { type Claim, claimsOfKind, isAdminEntry, isAdminRow, isLive, LEVEL_POLICIES } from "@lanyard/core/plan";
import { accountRoleArn, roleName } from "@lanyard/deployment";
import { inParallel } from "../../async.ts";
import { readPrincipal } from "../../aws/iam.ts";
import type { Pass } from "../../converge/pass.ts";
import { principalIndex, type Runtime } from "../../runtime.ts";
import type { ClusterCheck } from "../context.ts";

const reasons: Reason[] = ["UnmanagedAdmin", "PrincipalDeleted"];

export const unmanagedEntries: ClusterCheck = {
  name: "others-entries",
  reasons,
  async *run({ pass, cluster, kinds: { entry, ownEntry }, claims }) {
    if (!cluster.settings) return;
    const ours = liveKeys(claims, entry, ownEntry);
    const others = (arns: string[]) => arns.filter((arn) => !ours.has(arn));
    const all = others(await entry.keys());
    yield* await deletedAmong(pass, "an access entry", all);
    const candidates = all.length > 0 ? others(await entry.keysWithPolicy(LEVEL_POLICIES["cluster-admin"])) : [];
    const admins = await inParallel(candidates, async (arn) => {
      const found = await entry.read(arn);
      return found.state === "present" && isAdminEntry(found.spec) ? arn : [];
    });
    yield* unmanagedAdmins(pass.runtime, cluster, "an access entry", admins.flat());
  },
};

export const unmanagedRows: ClusterCheck = {
  name: "others-rows",
  reasons,
  async *run({ pass, cluster, api, kinds, claims }) {
    if (!cluster.settings || !cluster.hasAwsAuth || !cluster.hasKubernetes) return;
    const [document, ours] = [await api.awsAuth(), liveKeys(claims, kinds.row)];
    const isOthers = (row: Row) => !ours.has(row.arn.toLowerCase()) && document.rowsFor(row.arn).at(-1) === row;
    const others = readableRows(document.auth).filter(isOthers);
    const arnsOf = (rows: Row[]) => rows.map(({ arn }) => arn);
    yield* await deletedAmong(pass, "an aws-auth row", arnsOf(others));
    yield* unmanagedAdmins(pass.runtime, cluster, "an aws-auth row", arnsOf(others.filter(isAdminRow)));
  },
};

const liveKeys = (claims: Claim[], ...kinds: { name: string }[]) =>
  new Set(kinds.flatMap(({ name }) => claimsOfKind(claims, name).filter(isLive)).map(({ key }) => key));

async function deletedAmong({ runtime, aws }: Pass, noun: string, arns: string[]) {
  const indexed = await principalIndex(runtime).lookUp(arns.flatMap((arn) => principalKeyOfArn(arn) ?? []));
  const found = await inParallel(arns, async (arn) => {
    const key = principalKeyOfArn(arn) ?? "";
    if (indexed.get(key) !== "missing" || (await readPrincipal(runtime, key, aws)) !== "missing") return [];
    const message = `There is ${noun} for ${arn}, which IAM no longer has.`;
    return [{ resource: arn, reason: "PrincipalDeleted", message } as const];
  });
  return found.flat();
}

function* unmanagedAdmins(runtime: Runtime, { account }: Cluster, noun: string, arns: string[]) {
  // By account as well as name: anyone can give a role of their own a name like Lanyard's.
  const own =
    account === runtime.account
      ? ["lanyard", roleName(runtime.stage, "reconcile")].map((name) => principalKeyOf({ account, type: "role", name }))
      : [principalKeyOfArn(accountRoleArn(runtime, account))];
  for (const arn of arns.filter((one) => !own.includes(principalKeyOfArn(one)))) {
    const message = `${arn} is a cluster admin by ${noun} that Lanyard does not own.`;
    yield { resource: arn, reason: "UnmanagedAdmin", message } as const;
  }
}
