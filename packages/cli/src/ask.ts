import { createInterface } from "node:readline/promises";

/** Asks on standard error, so that a result can still be piped. Ctrl-C and Ctrl-D give an empty answer. */
export function askAtTerminal(question: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise<string>((resolve) => {
    terminal.once("close", () => resolve(""));
    terminal.question(question).then(resolve, () => resolve(""));
  }).finally(() => terminal.close());
}
