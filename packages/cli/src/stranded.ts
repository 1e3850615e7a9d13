import type { Stranded } from "@lanyard/operations/stranded";
import type { Context } from "./io.ts";
import type { Output } from "./output.ts";
import { shortName } from "./present.ts";

/** Loads the engine only when it is needed, since `validate` and `export` mostly do without AWS. */
export async function strandedBy(file: string, connect: Context<unknown, unknown>["connect"]): Promise<Stranded[]> {
  const { findStranded } = await import("@lanyard/operations/stranded");
  return findStranded(await connect({ config: file }));
}

/** The refusal of a file, in lines. */
function describeStranded(out: Output, stranded: Stranded[]): string[] {
  const lines = [...new Set(stranded.map(({ first }) => first))].flatMap((step) => [
    ...stranded.filter(({ first }) => first === step).map(({ kind, key }) => `  ${kind} ${shortName(out, key)}`),
    `    First: ${step}`,
  ]);
  return ["This file takes away Lanyard's permission to remove these, so they would go on working:", ...lines];
}

/** Says what is stranded, on standard error. True if anything is. */
export function warnOfStranded(out: Output, stranded: Stranded[]): boolean {
  if (stranded.length > 0) for (const line of describeStranded(out, stranded)) out.warn(line);
  return stranded.length > 0;
}
