/** Documents for people to deploy themselves. */

import { parseClusterArn, parsePrincipalArn, UserError, type WorkloadWord } from "@lanyard/core";
import { exportTrust, providerArn, type TrustNeed } from "@lanyard/core/documents";
import { formatSelector, formatTagKey, formatTagValue } from "@lanyard/core/requests";
import {
  accountTemplate,
  describeStackSet,
  plannerPolicy,
  stackSetTemplate,
  stackSetTerraform,
  type Target,
} from "@lanyard/deployment";
import { describeCluster } from "@lanyard/engine";
import { type Connection, RUNTIME } from "./connection.ts";
import { resolveCluster } from "./resolve.ts";

function checkOperators({ partition, account }: Target, operators: string[]): void {
  const stray = operators.find((arn) => !parsePrincipalArn(arn.replaceAll("*", "x")));
  if (stray) throw new UserError(`--operator "${stray}" is not a role's or user's ARN.`);
  // The role trusts only Lanyard's account, so anyone else would be named and still refused.
  const outsider = operators.find((arn) => !arn.startsWith(`arn:${partition}:iam::${account}:`));
  if (!outsider) return;
  throw new UserError(`--operator "${outsider}" must be in account ${account}, where Lanyard runs, and be an IAM ARN.`);
}

export const renderPlannerPolicy = ({ [RUNTIME]: runtime }: Connection, account?: string): string =>
  `${JSON.stringify(plannerPolicy(runtime, account), null, 2)}\n`;

export function renderAccountTemplate({ [RUNTIME]: runtime }: Connection, operators: string[]): string {
  checkOperators(runtime, operators);
  return accountTemplate(runtime, operators);
}

const STACK_SET_FORMATS = { cloudformation: stackSetTemplate, terraform: stackSetTerraform };

export function renderStackSet(
  { [RUNTIME]: runtime }: Connection,
  operators: string[],
  format: keyof typeof STACK_SET_FORMATS,
): string {
  checkOperators(runtime, operators);
  return STACK_SET_FORMATS[format](describeStackSet(runtime, operators));
}

type TrustQuery = {
  cluster: string;
  word: WorkloadWord;
  format: Parameters<typeof exportTrust>[1];
  policies: string[];
};

export async function renderTrust({ [RUNTIME]: runtime }: Connection, { cluster, word, format, policies }: TrustQuery) {
  const arn = await resolveCluster(runtime, cluster);
  const { account = "", region, name } = parseClusterArn(arn) ?? {};
  const place = { cluster: arn, namespace: word.namespace, serviceAccount: word.serviceAccount };
  let need: TrustNeed = { ...place, kind: "pod", sessionTags: true };
  if (word.kind === "irsa") {
    const found = await describeCluster(runtime.aws, arn);
    if (!found) throw new UserError(`There is no cluster ${arn}.`);
    if (!found.issuer) throw new UserError(`${name} has no OIDC issuer yet. Wait until it is ACTIVE.`);
    need = { ...place, kind: "irsa", provider: providerArn(runtime.partition, account, found.issuer) };
  }
  // With the region, the tag asks for no cluster but the one that the trust names.
  const key = formatTagKey(word.kind, formatSelector({ region, name }));
  const tags = format === "json" ? undefined : { [key]: formatTagValue([word]) };
  return exportTrust(need, format, { policies, tags });
}
