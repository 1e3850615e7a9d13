/** A saved aws-auth ConfigMap. */

import { listedRows } from "../documents/aws-auth/effect.ts";
import { AUTH_KEYS, describeUnreadable, isUnreadable, readAwsAuth } from "../documents/aws-auth/read.ts";
import { MARK_KEY } from "../plan/mark.ts";
import { CannotImport, type Draft } from "./draft.ts";
import type { Field } from "./field.ts";

/** Copying it would make a grant that has an end, or that a tag can take back, a standing one. */
export const LANYARDS_OWN = "Lanyard made it, so a tag or the file asks for it already.";
export const WHOLE_ACCOUNT = "Lanyard grants to roles and users, never to a whole account.";

/** The rows that any deployment of Lanyard has marked as its own, by ARN in lower case. */
export function markedRows(annotations: object = {}): Set<string> {
  const marks = Object.entries(annotations).filter(([key]) => key.startsWith(`${MARK_KEY}.`));
  return new Set(marks.flatMap(([, lines]) => String(lines).match(/^\S+/gm) ?? []));
}

function textOf(field: Field): string {
  if (typeof field.value === "object") field.refuse("must be text. Begin it with |, as a ConfigMap has it.");
  return String(field.value ?? "");
}

export function importAwsAuth(draft: Draft, configMap: Field): void {
  const namespace = configMap.get("metadata").get("namespace").text() ?? "kube-system";
  if (namespace !== "kube-system") {
    configMap.take();
    draft.leaveOut(configMap, `${namespace}/aws-auth`, "Only the one in kube-system gives access.");
    return;
  }
  const cluster = draft.cluster(configMap);
  draft.onlyOne("aws-auth", cluster, configMap);
  const data = configMap.get("data");
  // Unlike the keys inside a row, these are case-sensitive: under another spelling a row gives nothing.
  const keys = [...AUTH_KEYS, "mapAccounts"].filter((key) => Object.hasOwn(Object(data.value), key));
  const { ignored, ...auth } = readAwsAuth(Object.fromEntries(keys.map((key) => [key, textOf(data.get(key))])));
  const unreadable = Object.values(auth).find(isUnreadable);
  if (unreadable) throw new CannotImport(`${data.get(unreadable.key).where}: ${describeUnreadable(unreadable)}`);
  if (ignored) draft.note(data.get(ignored.key), describeUnreadable(ignored));

  const marked = markedRows(Object(configMap.get("metadata").get("annotations").take()));
  for (const { key, row } of listedRows(auth)) {
    const objection = marked.has(row.arn.toLowerCase()) ? LANYARDS_OWN : undefined;
    cluster.rows.push({ where: data.get(key).where, key, row, inAwsAuth: true, objection });
  }
  for (const id of isUnreadable(auth.mapAccounts) ? [] : auth.mapAccounts) {
    draft.leaveOut(data.get("mapAccounts"), `account ${id}`, WHOLE_ACCOUNT);
  }
}
