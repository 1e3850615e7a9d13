import { type Finding, type Status, statusesWithoutCluster } from "@lanyard/core/requests";
import { inParallel } from "@lanyard/engine/async";
import { accountScope, enrolledAccounts, type Runtime } from "@lanyard/engine/runtime";
import { indexedIn } from "@lanyard/engine/state/directory";
import { type ClusterRecord, knownClusters, sweepTimes } from "@lanyard/engine/state/fleet";
import { partitionOfRoles } from "@lanyard/engine/state/needs";
import { recordsIn } from "@lanyard/engine/state/records";
import { type Connection, RUNTIME } from "./connection.ts";
import { resolveCluster } from "./resolve.ts";

export interface FleetStatus {
  requests: Status[];
  clusters: (ClusterRecord & { sweptAt?: number })[];
  findings: Finding[];
}

const order = (...fields: string[][]) => fields.map(([a = "", b = ""]) => a.localeCompare(b)).find(Boolean) ?? 0;

/** From the table alone. */
export async function readFleetStatus(runtime: Runtime, sweeps = sweepTimes(runtime)): Promise<FleetStatus> {
  const [fleet, swept] = await Promise.all([knownClusters(runtime), sweeps]);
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

/** `staleFor` is how long ago the last sweep was, where that is long enough to doubt the rest. */
export async function readStatus({ [RUNTIME]: runtime }: Connection, cluster?: string) {
  const only = cluster && (await resolveCluster(runtime, cluster));
  const sweeps = sweepTimes(runtime);
  const { requests, clusters, findings } = await readFleetStatus(runtime, sweeps);
  const sweptAt = (await sweeps).get(accountScope(runtime, runtime.account));
  const age = sweptAt ? runtime.now() - sweptAt : 0;
  return {
    requests: requests.filter((request) => !only || request.cluster === only),
    clusters: clusters.filter(({ arn }) => !only || arn === only),
    findings: findings.filter(({ scope }) => !only || scope === only),
    sweptAt,
    staleFor: age > 3 * runtime.config.sweep.every ? age : undefined,
  };
}
