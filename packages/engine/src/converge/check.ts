import type { Reason } from "@lanyard/core";
import type { Problem } from "./findings.ts";
import type { Pass } from "./pass.ts";

/** Looks, and gives findings. It never writes. */
export interface Check<Input> {
  /** Its findings are filed under this. */
  name: string;
  /** All that it can find. */
  reasons: Reason[];
  run(input: Input): AsyncIterable<Problem & { resource: string }>;
}

/** If the check cannot be finished, what it last found stands. */
export async function runCheck<Input>({ findings, lease }: Pass, check: Check<Input>, input: Input): Promise<void> {
  findings.reset(check.name);
  try {
    for await (const problem of check.run(input)) findings.raise(check.name, problem.resource, problem);
  } catch {
    lease?.check();
    await findings.keep(check.name, ...check.reasons);
  }
}
