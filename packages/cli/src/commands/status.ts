import { formatDuration } from "@lanyard/core";
import { presentStatus } from "@lanyard/engine/aws/publish";
import { accountScope } from "@lanyard/engine/runtime";
import { sweepTimes } from "@lanyard/engine/state/fleet";
import { locateCluster } from "@lanyard/operations/locate";
import { fleetStatus } from "@lanyard/operations/status";
import { connect } from "../connect.ts";
import type { Common, Io } from "../io.ts";
import { count, Output } from "../output.ts";
import {
  presentCluster,
  presentFinding,
  printTroubles,
  STATE_COLOURS,
  shortName,
  timeOrNothing,
  wordOf,
} from "../present.ts";

export default async function status(io: Io, options: Common, cluster?: string) {
  const out = new Output(io);
  const runtime = await connect(io, options);
  const only = cluster && (await locateCluster(runtime, cluster));
  const all = await fleetStatus(runtime);
  const requests = all.requests.filter((request) => !only || request.cluster === only);
  const clusters = all.clusters.filter(({ arn }) => !only || arn === only).map(presentCluster);
  const findings = all.findings.filter(({ scope }) => !only || scope === only);
  if (options.json) {
    return out.json({ requests: requests.map(presentStatus), clusters, findings: findings.map(presentFinding) });
  }

  const short = (arn: string) => shortName(runtime, arn);
  out.section("Clusters", clusters, () => {
    out.table(
      ["CLUSTER", "STATUS", "MODE", "BACKEND", "LAST SWEEP", "OIDC PROVIDER"],
      clusters.map((one) => [
        short(one.arn),
        one.status,
        one.mode,
        one.backend,
        one.sweptAt,
        only ? one.providerArn : one.providerArn && "yes",
      ]),
    );
  });
  out.section("Requests", requests, () => {
    out.table(
      ["CLUSTER", "PRINCIPAL", "WORD", "STATE", "UNTIL", "REASON"],
      requests.map((one) => [
        short(one.cluster),
        short(one.principal),
        wordOf(one),
        [STATE_COLOURS[one.state], one.state],
        timeOrNothing(one.until),
        one.reason === "InPlace" ? undefined : one.reason,
      ]),
    );
  });
  const troubled = requests.filter(({ reason }) => reason !== "InPlace" && reason !== "Expired");
  printTroubles(out, runtime, troubled, findings);
  const granted = requests.filter(({ state }) => state === "granted").length;
  out.line(
    `${count(clusters.length, "cluster")}, ${granted} of ${count(requests.length, "request")} granted, ${count(findings.filter(({ reason }) => reason !== "ObserveMode").length, "finding")}.`,
  );
  // The table only says what the last pass saw.
  const swept = (await sweepTimes(runtime)).get(accountScope(runtime, runtime.account));
  if (!swept) out.warn("No sweep has finished yet. Deploy Lanyard, or run `lanyard sync`; `lanyard doctor` says more.");
  else if (io.now() - swept > 3 * runtime.config.sweep.every)
    out.warn(
      `The last sweep was ${formatDuration(io.now() - swept)} ago, so this may be out of date. Try \`lanyard doctor\`.`,
    );
}
