/** The `notify` section: who is told of what. */

import { parseArn, REGION } from "../arn.ts";
import type { ClusterMatch } from "../model.ts";
import { choice, clusterMatch, list, mistyped, parsed, section } from "./fields.ts";

const NOTICE_KINDS = ["elevation", "denied", "drift", "granted", "revoked", "expiring", "finding"] as const;
export type NoticeKind = (typeof NOTICE_KINDS)[number];

/** The name of the secret that holds a webhook's URL, or a topic's ARN. */
export type Receiver = { type: "slack"; secret: string } | { type: "sns"; topic: string };

export interface NotifyRule {
  on: NoticeKind[];
  /** Absent: every cluster, and what belongs to none. */
  clusters?: ClusterMatch;
  receiver: Receiver;
}

// Neither message quotes what was typed, which may be the webhook's URL.

function parseSecretName(typed: string): string {
  if (/^[\w/+=.@-]{1,512}$/.test(typed) && !typed.includes("hooks.slack")) return typed;
  return parseArn(typed)
    ? mistyped("Write the secret's name, not its ARN. It must be in Lanyard's own account and region.")
    : mistyped("It must be the name of a secret in Secrets Manager. The webhook's URL goes in that secret.");
}

function parseTopic(typed: string): string {
  const { service, region = "", account = "", resource = "" } = parseArn(typed) ?? {};
  if (resource.endsWith(".fifo")) mistyped("It must be a standard topic, not a FIFO one.");
  const isTopic = service === "sns" && REGION.test(region) && /^\d+$/.test(account) && /^[\w-]{1,256}$/.test(resource);
  return isTopic ? typed : mistyped("It must be a topic's ARN, such as arn:aws:sns:us-east-1:111122223333:access.");
}

export const notifyRule = section({
  on: list(choice(NOTICE_KINDS))
    .refine((found) => found.length > 0, `It must name at least one of ${NOTICE_KINDS.join(", ")}.`)
    .describe("What to tell of."),
  clusters: clusterMatch.optional().describe("Default: every cluster, and what belongs to none."),
  slack: section({
    secret: parsed(parseSecretName).describe("The name of the secret that holds an incoming webhook's URL."),
  }).optional(),
  sns: parsed(parseTopic).optional().describe("A topic's ARN."),
})
  .refine(({ slack, sns }) => !slack !== !sns, "It needs either slack or sns. For both, write two rules.")
  .transform(
    ({ slack, sns = "", ...rule }): NotifyRule => ({
      ...rule,
      receiver: slack ? { type: "slack", secret: slack.secret } : { type: "sns", topic: sns },
    }),
  );
