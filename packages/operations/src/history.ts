import { principalKeyOfArn } from "@lanyard/core";
import { inParallel } from "@lanyard/engine/async";
import { accountScope, enrolledAccounts, type Runtime } from "@lanyard/engine/runtime";
import { knownClusters } from "@lanyard/engine/state/fleet";
import { deletedClusters, type HistoryEntry, historyOf } from "@lanyard/engine/state/history";

function principalIn(entry: HistoryEntry): string | undefined {
  if ("status" in entry) return entry.status.principal;
  if ("finding" in entry) return entry.finding.resource;
  if (entry.type === "change") return entry.change.principal;
  return entry.type === "renewal" ? entry.principal : entry.type === "document" ? entry.key : undefined;
}

const subjectIn = (entry: HistoryEntry, { account }: Runtime) =>
  entry.type === "change" && ["role", "user"].includes(entry.change.kind)
    ? `${account}:${entry.change.kind}/${entry.change.key.toLowerCase()}`
    : principalKeyOfArn(principalIn(entry) ?? "");

/** Oldest first. With no scope, of every account and every cluster, deleted ones included. */
export async function fleetHistory(
  runtime: Runtime,
  { scope, subjects, since, until }: { scope?: string; subjects?: string[]; since?: number; until?: number },
): Promise<HistoryEntry[]> {
  const scopes = scope
    ? [scope]
    : [
        ...enrolledAccounts(runtime).map((account) => accountScope(runtime, account)),
        ...(await knownClusters(runtime)).map(({ arn }) => arn),
        ...(await deletedClusters(runtime)),
      ];
  const entries = await inParallel(new Set(scopes), (one) => historyOf(runtime, one, since));
  return entries
    .flat()
    .filter((entry) => until === undefined || entry.at <= until)
    .filter((entry) => !subjects || subjects.includes(subjectIn(entry, runtime) ?? ""))
    .sort((a, b) => a.at - b.at);
}
