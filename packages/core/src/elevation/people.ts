/** Who counts as a person, and when two callers are one. */

import { parsePrincipalArn } from "../arn.ts";
import type { Principal } from "../model.ts";
import { permissionSetOf } from "../principals.ts";
import type { Person } from "./types.ts";

/** Outside Identity Center, whoever assumes a role chooses the session's name, so it names nobody. */
export function personOf(principal: Principal, sessionName: string): Person | undefined {
  const { arn, id, type, name, groups } = principal;
  if (!id || (type === "role" && !permissionSetOf(principal))) return undefined;
  return { name: type === "user" ? name : sessionName, principal: arn, principalId: id, groups };
}

/** As rules match it. */
export function principalOfPerson({ principal: arn, principalId: id, groups }: Person): Principal {
  const named = parsePrincipalArn(arn);
  if (!named) throw new Error(`${arn} is not a principal`);
  return { ...named, arn, id, groups, tags: {} };
}

/** The same for all of a sign-in's permission sets and accounts. IAM users of one name need not be one person. */
export const personKeyOf = (person: Person): string =>
  principalOfPerson(person).type === "user" ? `user:${person.principalId}` : `sso:${person.name.toLowerCase()}`;

/** EKS writes `@` as `-` in a username. */
export const usernamePartOf = (sessionName: string): string => sessionName.replaceAll("@", "-");

/** Errs towards yes: two callers whom Kubernetes or an auditor could mistake for each other count as one. */
export const mayBeOnePerson = (a: Person, b: Person): boolean =>
  personKeyOf(a) === personKeyOf(b) || usernamePartOf(a.name).toLowerCase() === usernamePartOf(b.name).toLowerCase();
