/** A month's bill in us-east-1, without free tiers. docs/reference/performance.md cites each price. */

import { sum } from "../calls.ts";
import { format } from "./figures.ts";
import { markdownTable } from "./report.ts";

const MILLION = 1_000_000;
const MINUTES = 30 * 24 * 60;
const CHANGES_PER_CLUSTER = 300;

/** Five long polls of 20 seconds on each of three queues. */
const IDLE_POLLS = 3 * 5 * 3 * MINUTES;

const LINES = {
  Lambda: ({ gbSeconds, requests }) => gbSeconds * 0.0000133334 + (requests * 0.2) / MILLION,
  DynamoDB: ({ readUnits, writeUnits }) => (readUnits * 0.125 + writeUnits * 0.625) / MILLION,
  SQS: ({ queueRequests }) => ((queueRequests + IDLE_POLLS) * 0.4) / MILLION,
  "EventBridge, with the schedule": ({ events }) => (events + MINUTES) / MILLION,
  "CloudWatch Logs": ({ logBytes }) => (logBytes * 0.5) / 2 ** 30,
  "CloudWatch: 9 metrics, 4 alarms, 1 dashboard": () => 9 * 0.3 + 4 * 0.1 + 3,
};

/** Dollars for a month in which every minute uses this much, beyond what an idle deployment costs. */
export function monthOfPolls(usage) {
  const total = (times) => {
    const used = Object.fromEntries(Object.entries<number>(usage).map(([unit, amount]) => [unit, times * amount]));
    return sum(Object.values(LINES).map((price) => price(used)));
  };
  return total(MINUTES) - total(0);
}

/** On the straight line through the smallest and the largest fleet that were measured. */
export function extrapolate(fleets, clusters, pick) {
  const [small, large] = [fleets[0], fleets.at(-1)];
  const slope = Math.max(0, pick(large) - pick(small)) / (large.clusters - small.clusters);
  return pick(small) + slope * (clusters - small.clusters);
}

/** Dollars for each line, with a sweep every `minutes`. */
export function billFor(fleets, clusters, minutes) {
  const times = { sweep: MINUTES / minutes, tick: MINUTES, change: CHANGES_PER_CLUSTER * clusters };
  const monthly = (unit) =>
    sum(
      Object.entries(times).map(([work, count]) => {
        // Any slope in the time of a tick or a change is noise, which extrapolation would magnify.
        const size = unit === "gbSeconds" && work !== "sweep" ? fleets.at(-1).clusters : clusters;
        return count * extrapolate(fleets, size, (fleet) => fleet.usage[work][unit]);
      }),
    );
  const usage = Object.fromEntries(Object.keys(fleets[0].usage.sweep).map((unit) => [unit, monthly(unit)]));
  const lines = Object.entries(LINES).map(([name, price]) => [name, price(usage)]);
  return { lines, total: sum(lines.map(([, dollars]) => dollars)) };
}

export function billTable(fleets) {
  const sizes = [10, 100, 1000];
  const bills = sizes.map((clusters) => billFor(fleets, clusters, 15));
  const dollars = (amount) => `$${format(amount, 2)}`;
  return markdownTable([
    ["A month", ...sizes.map((clusters) => `${format(clusters)} clusters`)],
    ...Object.keys(LINES).map((name, index) => [name, ...bills.map(({ lines }) => dollars(lines[index][1]))]),
    ["**Total, sweeping every 15 minutes**", ...bills.map(({ total }) => `**${dollars(total)}**`)],
    ["Total, sweeping every hour", ...sizes.map((clusters) => dollars(billFor(fleets, clusters, 60).total))],
  ]);
}
