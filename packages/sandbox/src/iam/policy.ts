/** IAM's policy language: what it accepts, and what a policy allows. */

import { listOf, type Permission, refuse } from "../service.ts";

type Texts = string | string[];

export interface Statement {
  Sid?: string;
  Effect?: string;
  Principal?: "*" | Record<string, Texts>;
  Action?: Texts;
  NotAction?: Texts;
  Resource?: Texts;
  NotResource?: Texts;
  Condition?: Record<string, Record<string, Texts>>;
}

const CACHE_SIZE = 1000;

function memoized<T>(make: (text: string) => T): (text: string) => T {
  const made = new Map<string, T>();
  return (text) => {
    if (made.size > CACHE_SIZE) made.clear();
    const value = made.get(text) ?? make(text);
    made.set(text, value);
    return value;
  };
}

/** Every call is checked against the same few documents, so they are parsed once. Do not change the result. */
export const statementsIn = memoized((document): Statement[] => listOf(JSON.parse(document).Statement));

export const sizeOf = (document: string): number => document.replace(/\s/g, "").length;

export function checkPolicy(document: string | undefined, use: "trust" | "permissions"): string {
  const malformed = (why: string) => refuse("MalformedPolicyDocument", why);
  let statements: Statement[];
  try {
    statements = statementsIn(document ?? "");
  } catch {
    return malformed("Syntax errors in policy.");
  }
  if (statements.length === 0) malformed("Could not parse the policy: Statement is empty!");
  const sids = statements.flatMap(({ Sid }) => Sid || []);
  if (new Set(sids).size < sids.length) malformed("The Statement Ids in the policy are not unique.");
  if (sids.some((sid) => !/^[A-Za-z0-9]+$/.test(sid))) malformed("Statement IDs (SID) must be alpha-numeric.");
  for (const { Effect, Action, NotAction, Principal, Resource, NotResource } of statements) {
    if (Effect !== "Allow" && Effect !== "Deny") malformed("Invalid effect.");
    if (listOf(Action ?? NotAction).length === 0) malformed("Missing required field Action.");
    if (Boolean(Principal) !== (use === "trust"))
      malformed(Principal ? "Has prohibited field Principal." : "Missing required field Principal.");
    // Unconfirmed: IAM may not mind this in a Deny.
    const isForWebIdentity =
      listOf(Action).length > 0 && listOf(Action).every((one) => one === "sts:AssumeRoleWithWebIdentity");
    if (isForWebIdentity && typeof Principal === "object" && Principal.Service)
      malformed("AssumeRoleWithWebIdentity takes a Federated principal.");
    if (Boolean(Resource ?? NotResource) === (use === "trust"))
      malformed(Resource ? "Has prohibited field Resource." : "Policy statement must contain resources.");
  }
  return document ?? "";
}

const globSource = (pattern: string) =>
  pattern
    .replace(/[.+^${}()|[\]\\]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".");

const globOf = memoized((pattern) => new RegExp(`^${globSource(pattern)}$`, "s"));

export const like = (pattern: string, text: string): boolean =>
  /[*?]/.test(pattern) ? globOf(pattern).test(text) : pattern === text;

const actionPatterns = new WeakMap<Statement, RegExp>();

/** Actions ignore letter case. */
function actionsOf(statement: Statement): RegExp {
  const known = actionPatterns.get(statement);
  if (known) return known;
  const sources = listOf(statement.Action ?? statement.NotAction).map(globSource);
  const pattern = new RegExp(`^(?:${sources.join("|")})$`, "i");
  actionPatterns.set(statement, pattern);
  return pattern;
}

function conditionsHold({ Condition = {} }: Statement, context: Permission["context"] = {}): boolean {
  return Object.entries(Condition).every(([operator, tests]) =>
    Object.entries(tests).every(([key, allowed]) => {
      const actual = listOf(Object.entries(context).find(([name]) => name.toLowerCase() === key.toLowerCase())?.[1]);
      const matches = (value: string) =>
        listOf(allowed).some((one) =>
          /Like|Arn/.test(operator) ? like(String(one), value) : String(one) === value,
        ) !== operator.includes("Not");
      if (operator === "Null")
        return listOf(allowed)
          .map(String)
          .includes(String(actual.length === 0));
      if (actual.length === 0) return /IfExists|ForAllValues|^(?!ForAnyValue).*Not/.test(operator);
      return operator.startsWith("ForAllValues") ? actual.every(matches) : actual.some(matches);
    }),
  );
}

export interface Attempt extends Omit<Permission, "resource"> {
  resource?: string;
  /** For a trust policy: the caller's type, and every name that it answers to. */
  principal?: [type: string, names: string[]];
}

function applies(statement: Statement, { action, resource, principal, context }: Attempt): boolean {
  const { Action, Resource, NotResource, Principal } = statement;
  const named = (patterns: Texts | undefined, text: string) => listOf(patterns).some((pattern) => like(pattern, text));
  if (actionsOf(statement).test(action) !== Boolean(Action)) return false;
  if (resource && named(Resource ?? NotResource, resource) !== Boolean(Resource)) return false;
  const trusted =
    !principal ||
    Principal === "*" ||
    listOf(Principal?.[principal[0]]).some((id) => id === "*" || principal[1].includes(id));
  return trusted && conditionsHold(statement, context);
}

export function allows(statements: Statement[], attempt: Attempt): boolean {
  const effects = statements.filter((statement) => applies(statement, attempt)).map(({ Effect }) => Effect);
  return effects.includes("Allow") && !effects.includes("Deny");
}
