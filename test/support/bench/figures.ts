/** Added to every call, in milliseconds. */
export const LATENCY = 20;

/** One line of a result. `target` and `met` are absent from those that only explain another. */
export interface Figure {
  what: string;
  value: string;
  target?: string;
  met?: boolean;
}

export const format = (number, digits = 0) =>
  number.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });

const show = (number, unit = "", digits = Number.isInteger(number) ? 0 : number < 2 ? 2 : 1) =>
  format(number, digits) + unit;

export const fact = (what, number, unit?): Figure => ({ what, value: show(number, unit) });

export const atMost = (what, number, limit, unit?): Figure => ({
  ...fact(what, number, unit),
  target: `at most ${limit.toLocaleString("en-US")}${unit ?? ""}`,
  met: number <= limit,
});

export const atLeast = (what, number, limit, unit?): Figure => ({
  ...fact(what, number, unit),
  target: `at least ${limit.toLocaleString("en-US")}${unit ?? ""}`,
  met: number >= limit,
});

export const exactly = (what, number, wanted): Figure => ({
  ...fact(what, number),
  target: show(wanted),
  met: number === wanted,
});

/** By nearest rank, so it is always one of the samples. */
export const percentile = (samples, percent) =>
  samples.toSorted((a, b) => a - b)[Math.ceil((percent / 100) * samples.length) - 1];

export const median = (samples) => percentile(samples, 50);

/** In milliseconds. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
