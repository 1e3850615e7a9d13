import { CONSUMERS } from "@lanyard/deployment";
import { billFor, billTable, extrapolate } from "../../support/bench/bill.ts";
import { chart } from "../../support/bench/chart.ts";
import { atMost, exactly, fact, format } from "../../support/bench/figures.ts";
import { onLambda, peakMegabytes } from "../../support/bench/lambda.ts";
import { metered, waiting } from "../../support/bench/meter.ts";
import { benchWorld, restoreRateLimit } from "../../support/bench/worlds.ts";
import { sharingRateLimits, sum, sweepFloor, tableWrites, writes } from "../../support/calls.ts";
import { growFleet, range, roleName } from "../../support/large-fleet.ts";
import { isLookForJobs, makeSweepDue } from "../../support/table.ts";

const SIZES = [5, 50];
const SHAPE = { entries: 100, associations: 50, trusting: true };
const CHART = "Calls for each sweep and dollars for each month, against the number of clusters";

const secondsOnClusters = ({ invocations }) =>
  sum(invocations.map(({ messages, duration }) => (messages[0]?.body.includes(":cluster/") ? duration / 1000 : 0)));

/** What one cluster's sweep takes at the default rate limit, which a whole fleet would take too long to show. */
async function pacedSweep() {
  const world = await benchWorld();
  await growFleet(world, ["paced"], SHAPE);
  restoreRateLimit(world);
  const sweep = await onLambda(world, (lambda) => metered(world, lambda, () => lambda.tick().then(lambda.idle)));
  world.close();
  return { seconds: secondsOnClusters(sweep), looks: sweep.calls.filter(isLookForJobs).length };
}

/** The sweep first, so that its process has done nothing else. Then a tick and one changed tag, for the bill. */
async function measure(world, lambda, clusters, paced) {
  await lambda.tick();
  await makeSweepDue(world);
  const sweep = await metered(world, lambda, () => lambda.tick().then(lambda.idle));
  const tick = await metered(world, lambda, lambda.tick);

  const role = roleName("cluster-0", SHAPE.entries - 1);
  const retag = (level) => world.tagRole(role, { "lanyard/access/cluster-0": level }).then(lambda.idle);
  await retag("edit");
  const change = await metered(world, lambda, () => retag("view"));

  return {
    clusters,
    sweep,
    reads: sharingRateLimits(sweep.calls).length,
    floor: sweepFloor(world),
    usage: {
      sweep: {
        ...sweep.usage,
        gbSeconds: sweep.usage.gbSeconds + waiting(clusters * paced.seconds - secondsOnClusters(sweep)),
        readUnits: sweep.usage.readUnits + clusters * paced.looks,
      },
      tick: tick.usage,
      // The second look, half a minute later, is taken to cost as much again.
      change: Object.fromEntries(Object.entries(change.usage).map(([unit, used]) => [unit, 2 * used])),
    },
  };
}

function firstLimit({ seconds }) {
  const { concurrency } = CONSUMERS.sweep;
  const clusters = 10 * Math.floor((concurrency * 15 * 60) / seconds / 10);
  return (
    `At the default rate limit, the sweep of one cluster with ${SHAPE.entries} entries and ${SHAPE.associations} associations took ${format(seconds, 1)} s. ` +
    `The stack runs ${concurrency} at once, so **about ${format(clusters)} such clusters** fill the default interval of 15 minutes.`
  );
}

function chartOf(fleets) {
  const sizes = [5, 10, 20, 35, 50, 100, 200, 500, 1000];
  const x = {
    label: "Clusters, each with 100 entries and 50 associations",
    ticks: [5, 10, 100, 1000],
    log: true,
    format,
  };
  const line = (valueAt) => sizes.map((clusters) => [clusters, valueAt(clusters)]);
  const calls = (pick) => line((clusters) => extrapolate(fleets, clusters, pick));
  const bill = (minutes) => line((clusters) => billFor(fleets, clusters, minutes).total);
  const [blue, orange] = ["#0969da", "#bc4c00"];
  return chart(CHART, [
    {
      title: "IAM, EKS and Kubernetes calls in a quiet sweep",
      x,
      y: { ticks: [1e3, 1e4, 1e5, 1e6], log: true, format },
      series: [
        {
          name: "Lanyard (dots are measured)",
          color: blue,
          points: calls(({ reads }) => reads),
          marked: fleets.map(({ clusters, reads }) => [clusters, reads]),
        },
        { name: "The floor", color: orange, dashed: true, points: calls(({ floor }) => floor) },
      ],
    },
    {
      title: "Estimated AWS bill for a month",
      x,
      y: { ticks: [1, 10, 100, 1000], log: true, format: (dollars) => `$${format(dollars)}` },
      series: [
        { name: "A sweep every 15 minutes", color: blue, points: bill(15) },
        { name: "A sweep every hour", color: orange, points: bill(60) },
      ],
    },
  ]);
}

export default async function sweep() {
  const paced = await pacedSweep();
  const world = await benchWorld();
  const fleets = [];
  for (const clusters of SIZES) {
    const added = range(clusters).slice(fleets.at(-1)?.clusters ?? 0);
    await growFleet(
      world,
      added.map((index) => `cluster-${index}`),
      SHAPE,
    );
    fleets.push(await onLambda(world, (lambda) => measure(world, lambda, clusters, paced)));
  }
  world.close();

  const [tenth, full] = [fleets[0], fleets.at(-1)];
  const ratio = (pick) => pick(full.sweep) / pick(tenth.sweep);
  const peak = ({ sweep }) => peakMegabytes(sweep.invocations);
  const figures = [
    exactly("Writes to IAM, EKS or Kubernetes", writes(sharingRateLimits(full.sweep.calls)).length, 0),
    fact("Reads of them", full.reads),
    atMost(`Those reads over the floor of ${format(full.floor)}`, full.reads / full.floor, 1.1, "×"),
    atMost(
      `DynamoDB writes for each of the ${full.clusters + 1} scopes`,
      tableWrites(full.sweep.calls) / (full.clusters + 1),
      6,
    ),
    fact("Time, one cluster after another", full.sweep.duration / 1000, " s"),
    atMost(
      "Time over that of a tenth of the fleet",
      ratio(({ duration }) => duration),
      11,
      "×",
    ),
    atMost(
      "Calls to every service over those of a tenth",
      ratio(({ calls }) => calls.length),
      11,
      "×",
    ),
    atMost("Peak memory of a function", peak(full), 255, " MB"),
    fact("The same, for a tenth of the fleet", peak(tenth), " MB"),
  ];
  const sections = { bill: `${billTable(fleets)}\n\n![${CHART}](performance.svg)`, limit: firstLimit(paced) };
  return { figures, sections, files: { "performance.svg": chartOf(fleets) } };
}
