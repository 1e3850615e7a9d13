/** The `elevation` section: what one person may ask for, for how long, and who approves. */

import type { ClusterMatch, PrincipalRef, Word } from "../model.ts";
import { parsePrincipalRef } from "../principals.ts";
import { DAY, MINUTE } from "../time.ts";
import { clusterMatch, duration, list, mistyped, parsed, section, words } from "./fields.ts";
import type { Rule } from "./origin.ts";

export interface ElevationRule extends Rule {
  /** Patterns, as are `approvers` and the namespaces in `words`. */
  who: PrincipalRef[];
  clusters: ClusterMatch;
  words: Word[];
  maxDuration: number;
  /** With none, a request is granted at once. */
  approvers: PrincipalRef[];
}

function parsePeople(typed: string): PrincipalRef {
  const ref = parsePrincipalRef(typed, { pattern: true });
  return ref.type === "role"
    ? mistyped(`Whoever assumes ${typed} chooses their own name, so it proves no person. Use sso:, user/ or group/.`)
    : ref;
}

const NONE = "none";
const approver = parsed((typed) => (typed.toLowerCase() === NONE ? NONE : parsePeople(typed)));

export const elevationRule = section({
  who: list(parsed(parsePeople))
    .refine((found) => found.length > 0, "It must name a permission set, a user or a group.")
    .describe("Permission sets, or IAM users and groups, that may ask."),
  clusters: clusterMatch,
  access: words("access", "all")
    .refine((found) => found.length > 0, "It must name a level, such as admin:payments.")
    .refine((found) => found.every((word) => "level" in word), "One person cannot be put in a group. Name a level.")
    .describe("Levels. A level allows lower ones, and the whole cluster allows any namespace."),
  maxDuration: duration.refine((value) => value >= MINUTE && value <= 7 * DAY, "It must be from 1m to 7d."),
  approvers: list(approver)
    .refine((found) => found.length > 0, "It is required. Write `approvers: none` to grant at once.")
    .refine((found) => found.length < 2 || !found.includes(NONE), "Write either none, or who approves.")
    .transform((found) => found.filter((one) => one !== NONE))
    .describe("Who may approve. none grants at once."),
})
  .superRefine(({ who, approvers }, context) => {
    const named = [who, approvers].flat().filter((ref) => ref?.type);
    if (new Set(named.map(({ type }) => type === "sso")).size < 2) return;
    const message =
      "Nothing proves that an IAM user and a sign-in are two people, so who and approvers must be all permission sets, or all IAM users and groups.";
    context.addIssue({ code: "custom", message });
  })
  .transform(({ access, ...rule }): ElevationRule => ({ ...rule, words: access }));
