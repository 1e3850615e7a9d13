/** From the username template of an entry or row to one person's name in Kubernetes. */

import { shortPrincipal } from "../principals.ts";
import { principalOfPerson, usernamePartOf } from "./people.ts";
import type { Person } from "./types.ts";

const VARIABLE = /\{\{\w+\}\}/g;

/** A row's groups are templates too. */
export function fillTemplate(template: string, person: Person): string {
  const { account, type } = principalOfPerson(person);
  const session = type === "role" ? person.name : "";
  return template
    .replaceAll("{{AccountID}}", account)
    .replaceAll("{{SessionNameRaw}}", session)
    .replaceAll("{{SessionName}}", usernamePartOf(session));
}

export function usernameOf(template: string, person: Person): { username: string } | { problem: string } {
  const username = fillTemplate(template, person);
  const signsInAs = `${shortPrincipal(person.principal)} signs in as ${JSON.stringify(template)}`;
  const isRole = principalOfPerson(person).type === "role";
  if (!username || (isRole && !/\{\{SessionName(Raw)?\}\}/.test(template)))
    return { problem: `${signsInAs}, which does not tell people apart.` };
  if (username.includes("{{") || username.startsWith("system:"))
    return { problem: `${signsInAs}, which is no one person's name.` };
  return { username };
}

/** Whether some session of a principal with this template would get this username. */
export function canBecome(template: string, username: string): boolean {
  const [first = "", ...parts] = template.split(VARIABLE);
  const last = parts.pop();
  if (last === undefined) return template === username;
  let from = username.startsWith(first) ? first.length : Number.POSITIVE_INFINITY;
  for (const part of parts)
    from = username.includes(part, from) ? username.indexOf(part, from) + part.length : Infinity;
  return username.endsWith(last) && from <= username.length - last.length;
}
