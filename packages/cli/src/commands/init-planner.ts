import { UserError } from "@lanyard/core";
import { renderPlannerPolicy } from "@lanyard/operations/templates";
import type { Call } from "../io.ts";

export default async function run({ io, options, connect }: Call<"initPlanner">) {
  const account = options.account?.replace(/[\s-]/g, "");
  if (account !== undefined && !/^\d{12}$/.test(account))
    throw new UserError(`--account "${options.account}" is not an account id, which has 12 digits.`);
  io.stdout.write(renderPlannerPolicy(await connect({ needsFile: true, table: "unchecked" }), account));
}
