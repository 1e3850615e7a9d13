/** Each receiver is a scope, so that one which is slow or dead holds up neither a cluster nor another receiver. */

import type { Receiver } from "@lanyard/core/config";
import type { Home } from "../accounts.ts";

/** A receiver's job: notices have been added. */
export const NOTICES = "notices";

export const receiverScope = ({ partition, region, account }: Home, receiver: Receiver): string =>
  receiver.type === "sns"
    ? receiver.topic
    : `arn:${partition}:secretsmanager:${region}:${account}:secret:${receiver.secret}`;

/** By scope. Rules that name the same receiver share it. */
export const receiversOf = (home: Home): Map<string, Receiver> =>
  new Map((home.config.notify ?? []).map(({ receiver }) => [receiverScope(home, receiver), receiver]));

export const describeReceiver = (receiver: Receiver): string =>
  receiver.type === "sns" ? `SNS topic ${receiver.topic}` : `Slack webhook in ${receiver.secret}`;
