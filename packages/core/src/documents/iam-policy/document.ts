export type OneOrMany<T> = T | T[];
type Principals = "*" | Record<string, OneOrMany<string>>;
export type Conditions = Record<string, Record<string, OneOrMany<string | number | boolean>>>;

export interface Statement {
  Sid?: string;
  Effect: "Allow" | "Deny";
  Principal?: Principals;
  NotPrincipal?: Principals;
  Action?: OneOrMany<string>;
  NotAction?: OneOrMany<string>;
  Resource?: OneOrMany<string>;
  NotResource?: OneOrMany<string>;
  Condition?: Conditions;
}

export interface PolicyDocument {
  Version?: string;
  Id?: string;
  Statement: OneOrMany<Statement>;
}

export const POLICY_VERSION = "2012-10-17";

export const listOf = <T>(value: OneOrMany<T> | undefined): T[] =>
  value === undefined ? [] : Array.isArray(value) ? value : [value];

export const statementsOf = (document: PolicyDocument | undefined): Statement[] => listOf(document?.Statement);

/** Every condition key with its values, whatever the statement or operator. */
export const conditionsIn = (document: PolicyDocument) =>
  statementsOf(document).flatMap(({ Condition = {} }) =>
    Object.values(Condition).flatMap((tests) => Object.entries(tests)),
  );

export const policyOf = (Statement: Statement[]): PolicyDocument => ({ Version: POLICY_VERSION, Statement });

/** IAM returns documents URL-encoded, and the SDK leaves them so. */
export const decodePolicy = (encoded: string): PolicyDocument => JSON.parse(decodeURIComponent(encoded));

/** As Lanyard sends it, with no white space between tokens. */
export const policySize = (document: PolicyDocument): number => JSON.stringify(document).length;
