/** Access that Lanyard does not own, and that someone should know of. */

import { principalKeyOfArn } from "@lanyard/core";
import { type Row, readableRows } from "@lanyard/core/documents";
import { type Claim, isAdminEntry, isAdminRow, isLive, LEVEL_POLICIES } from "@lanyard/core/plan";
import { accountRoleArn, roleName } from "@lanyard/deployment";
import { inParallel } from "../async.ts";
import { readPrincipal } from "../aws/iam.ts";
import { roleScope } from "../runtime.ts";
import { directoryOf } from "../state/directory.ts";
import { orAsBefore } from "./pod-checks.ts";
import type { Site } from "./site.ts";

const ENTRIES = "others-entries";
const ROWS = "others-rows";

async function reportDeleted({ pass }: Site, subject: string, noun: string, arns: string[]) {
  const named = arns.flatMap((arn) => (principalKeyOfArn(arn) ? { arn, owner: principalKeyOfArn(arn) ?? "" } : []));
  const indexed = await directoryOf(pass.runtime).lookUp(named.map(({ owner }) => owner));
  await inParallel(named, async ({ arn, owner }) => {
    if (indexed.get(owner) !== "missing" || (await readPrincipal(pass.runtime, owner, pass.aws)) !== "missing") return;
    pass.find(subject, arn, {
      reason: "PrincipalDeleted",
      message: `There is ${noun} for ${arn}, which IAM no longer has.`,
    });
  });
}

/** By account as well as name: anyone can give a role of their own a name like Lanyard's. */
function isLanyardItself({ pass: { runtime }, cluster: { account } }: Site, arn: string): boolean {
  const own =
    account === runtime.account
      ? ["lanyard", roleName(runtime.stage, "reconcile")].map((name) => roleScope(runtime, account, name))
      : [accountRoleArn(runtime, account)];
  return own.some((role) => principalKeyOfArn(role) === principalKeyOfArn(arn));
}

function reportAdmin(site: Site, subject: string, noun: string, arn: string) {
  if (isLanyardItself(site, arn)) return;
  site.pass.find(subject, arn, {
    reason: "UnmanagedAdmin",
    message: `${arn} is a cluster admin by ${noun} that Lanyard does not own.`,
  });
}

export async function audit(site: Site, claims: Claim[]): Promise<void> {
  const { pass, kinds } = site;
  const ours = new Set(claims.filter(isLive).map(({ kind, key }) => `${kind.replace("own-", "")} ${key}`));
  const reasons = ["UnmanagedAdmin", "PrincipalDeleted"] as const;
  pass.cover(ENTRIES);
  pass.cover(ROWS);
  if (!site.settings) return;

  await orAsBefore(pass, ENTRIES, [...reasons], async () => {
    const others = (arns: string[]) => arns.filter((arn) => !ours.has(`entry ${arn}`));
    const all = others(await kinds.entry.keys());
    await reportDeleted(site, ENTRIES, "an access entry", all);
    await inParallel(
      all.length > 0 ? others(await kinds.entry.keys(LEVEL_POLICIES["cluster-admin"])) : [],
      async (arn) => {
        const entry = await kinds.entry.read(arn);
        if (entry.state === "present" && isAdminEntry(entry.spec)) reportAdmin(site, ENTRIES, "an access entry", arn);
      },
    );
  });
  if (!site.hasAwsAuth || !site.hasKubernetes) return;

  await orAsBefore(pass, ROWS, [...reasons], async () => {
    const document = await site.reads.awsAuth();
    const isOthers = (row: Row) =>
      !ours.has(`row ${row.arn.toLowerCase()}`) && document.rowsFor(row.arn).at(-1) === row;
    const others = readableRows(document.auth).filter(isOthers);
    await reportDeleted(
      site,
      ROWS,
      "an aws-auth row",
      others.map(({ arn }) => arn),
    );
    for (const { arn } of others.filter(isAdminRow)) reportAdmin(site, ROWS, "an aws-auth row", arn);
  });
}
