import { expect, onTestFinished, test, vi } from "vitest";
import { RateLimiter } from "../src/aws/rate-limiter.ts";

test("the rate limit lets a second's calls through at once, and the rest evenly", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const pace = new RateLimiter(4);
  const start = performance.now();
  const turns = (count) =>
    Promise.all(Array.from({ length: count }, () => pace.wait().then(() => performance.now() - start)));

  const first = turns(7);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await first).toEqual([0, 0, 0, 0, 250, 500, 750]);
  expect(pace.backlog).toBe(750);

  // A long rest saves up no more than a short one.
  await vi.advanceTimersByTimeAsync(9000);
  const second = turns(5);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await second).toEqual([10_000, 10_000, 10_000, 10_000, 10_250]);
});
