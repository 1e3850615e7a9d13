import { digest } from "../../digest.ts";
import { listOf, type OneOrMany, type PolicyDocument, type Statement, statementsOf } from "./document.ts";

const setOf = (values: OneOrMany<string | number | boolean> | undefined, normal = (text: string) => text) =>
  values === undefined ? undefined : [...new Set(listOf(values).map(String).map(normal))].sort();

const lowerCase = (text: string) => text.toLowerCase();

function principalsOf(principals: Statement["Principal"]) {
  if (!principals) return undefined;
  const bareAccount = (id: string) => id.replace(/^arn:aws[a-z-]*:iam::(\d{12}):root$/, "$1");
  const byType = Object.entries(principals === "*" ? { AWS: "*" } : principals);
  return Object.fromEntries(byType.map(([type, ids]) => [type, setOf(ids, bareAccount)]));
}

/** Equal for statements that IAM treats alike. Actions and condition keys ignore case. */
export function statementDigest(statement: Statement): string {
  const conditions = Object.entries(statement.Condition ?? {}).flatMap(([operator, tests]) =>
    Object.entries(tests).map(([key, values]) => JSON.stringify([operator, lowerCase(key), setOf(values)])),
  );
  return digest(
    statement.Sid || undefined,
    statement.Effect,
    [statement.Principal, statement.NotPrincipal].map(principalsOf),
    [statement.Action, statement.NotAction].map((actions) => setOf(actions, lowerCase)),
    [statement.Resource, statement.NotResource].map((resources) => setOf(resources)),
    conditions.sort(),
  );
}

// The version counts: under the older one, which is the default, a policy variable is plain text.
export const policyDigest = (document: PolicyDocument): string =>
  digest(document.Version ?? "2008-10-17", document.Id, setOf(statementsOf(document).map(statementDigest)));

export const samePolicy = (a: PolicyDocument, b: PolicyDocument): boolean => policyDigest(a) === policyDigest(b);
