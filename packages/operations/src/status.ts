import { type Finding, type Status, statusesWithoutCluster } from "@lanyard/core/requests";
import { inParallel } from "@lanyard/engine/async";
import { accountScope, enrolledAccounts, type Runtime } from "@lanyard/engine/runtime";
import { indexedIn } from "@lanyard/engine/state/directory";
import { type ClusterRecord, knownClusters, sweepTimes } from "@lanyard/engine/state/fleet";
import { partitionOfRoles } from "@lanyard/engine/state/needs";
import { recordsIn } from "@lanyard/engine/state/records";

export interface FleetStatus {
  requests: Status[];
  clusters: (ClusterRecord & { sweptAt?: number })[];
  findings: Finding[];
}

const order = (...fields: string[][]) => fields.map(([a = "", b = ""]) => a.localeCompare(b)).find(Boolean) ?? 0;

/** From the table alone. */
export async function fleetStatus(runtime: Runtime): Promise<FleetStatus> {
  const [fleet, swept] = await Promise.all([knownClusters(runtime), sweepTimes(runtime)]);
  const accounts = enrolledAccounts(runtime);
  const partitions = [
    ...fleet.map(({ arn }) => arn),
    ...accounts.flatMap((account) => [accountScope(runtime, account), partitionOfRoles(runtime, account)]),
  ];
  const stored = await inParallel(partitions, async (pk) => {
    const items = await Promise.all(["status#", "finding#"].map((prefix) => runtime.table.list(pk, prefix)));
    return recordsIn(items.flat());
  });
  const indexed = (await inParallel(accounts, (account) => indexedIn(runtime, account))).flat();
  const unplaced = indexed.flatMap(({ data, fence = 0 }) =>
    data ? statusesWithoutCluster(data, fleet, fence, runtime.now()) : [],
  );
  return {
    requests: [...stored.flatMap(({ statuses }) => [...statuses.values()]), ...unplaced].sort((a, b) =>
      order([a.cluster, b.cluster], [a.principal, b.principal], [a.kind, b.kind], [a.word, b.word]),
    ),
    clusters: fleet.map((cluster) => ({ ...cluster, sweptAt: swept.get(cluster.arn) })),
    findings: stored
      .flatMap(({ findings }) => [...findings.values()])
      .sort((a, b) => order([a.scope, b.scope], [a.reason, b.reason], [a.resource, b.resource])),
  };
}
