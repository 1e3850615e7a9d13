import { principalKeyOfArn } from "@lanyard/core";
import { importLive, markedRows } from "@lanyard/core/import";
import { enrolledAccounts, inParallel, principalsIn, type Runtime, readAccount, withBulkReads } from "@lanyard/engine";
import { readInventory } from "./access.ts";
import { type Connection, RUNTIME } from "./connection.ts";
import { openClusterByName } from "./resolve.ts";

/** Only an enrolled account can say that a principal is gone. */
async function findDeletedPrincipals(runtime: Runtime, arns: string[]): Promise<Set<string>> {
  const accountOf = (arn: string) => principalKeyOfArn(arn)?.split(":")[0];
  const accounts = enrolledAccounts(runtime).filter((account) => arns.some((arn) => accountOf(arn) === account));
  const found = await inParallel(accounts, async (id) => principalsIn(await readAccount(runtime.aws.iam(id), false)));
  const existing = new Set(found.flat().map(({ arn }) => principalKeyOfArn(arn)));
  return new Set(
    arns.filter((arn) => accounts.includes(accountOf(arn) ?? "") && !existing.has(principalKeyOfArn(arn))),
  );
}

/** Drafts lanyard.yaml from all the access to a cluster. It only reads. */
export async function importCluster({ [RUNTIME]: runtime }: Connection, cluster: string) {
  const context = await openClusterByName(runtime, cluster);
  const { entries, rows, accounts, associations, serviceAccounts, gaps, unread } = await readInventory(context);
  const ours = markedRows(rows.length > 0 ? (await context.api.awsAuth()).object.metadata.annotations : {});
  const survey = withBulkReads(context);
  const withMark = <Found extends { mark?: object }>(found: Found) => ({ ...found, marked: found.mark !== undefined });
  const imported = importLive({
    cluster: context.cluster,
    home: runtime.account,
    entries: entries.map(withMark),
    rows: rows.map((spec) => ({ key: spec.arn, spec, marked: ours.has(spec.arn.toLowerCase()) })),
    accounts,
    associations: associations.map(withMark),
    serviceAccounts: await inParallel(serviceAccounts, async ({ key, role }) => {
      const found = await survey.kinds.serviceAccount.read(key, {});
      return { key, spec: { role }, marked: found.state === "present" && found.mark !== undefined };
    }),
    deleted: await findDeletedPrincipals(runtime, [
      ...entries.map(({ key }) => key),
      ...rows.map(({ arn }) => arn),
      ...associations.map(({ spec }) => spec.role),
      ...serviceAccounts.map(({ role }) => role),
    ]),
    gaps,
  });
  return { ...imported, incomplete: unread.length > 0 };
}
