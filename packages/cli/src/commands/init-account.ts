import { parsePrincipalArn, UserError } from "@lanyard/core";
import { renderAccountTemplate } from "@lanyard/operations/templates";
import type { Call } from "../io.ts";

export default async function run({ io, options, connect }: Call<"initAccount">) {
  const { operator = [] } = options;
  const stray = operator.find((arn) => !parsePrincipalArn(arn.replaceAll("*", "x")));
  if (stray) throw new UserError(`--operator "${stray}" is not a role's or user's ARN.`);
  io.stdout.write(renderAccountTemplate(await connect({ needsFile: true, table: "unchecked" }), operator));
}
