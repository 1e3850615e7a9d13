import { parsePrincipalArn, UserError } from "@lanyard/core";
import { accountTemplate } from "@lanyard/deployment";
import { connect } from "../connect.ts";
import type { Common, Io } from "../io.ts";

export default async function initAccount(io: Io, { operator = [], ...options }: Common & { operator?: string[] }) {
  const stray = operator.find((arn) => !parsePrincipalArn(arn.replaceAll("*", "x")));
  if (stray) throw new UserError(`--operator "${stray}" is not a role's or user's ARN.`);
  const runtime = await connect(io, options, { config: "file", table: "unchecked" });
  // The role trusts only Lanyard's account, so anyone else would be named and still refused.
  const outsider = operator.find((arn) => !arn.startsWith(`arn:${runtime.partition}:iam::${runtime.account}:`));
  if (outsider)
    throw new UserError(
      `--operator "${outsider}" must be in account ${runtime.account}, where Lanyard runs, and be an IAM ARN.`,
    );
  io.stdout.write(accountTemplate(runtime, operator));
}
