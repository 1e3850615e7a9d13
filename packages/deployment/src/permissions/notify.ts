import type { Statement } from "@lanyard/core/documents";
import { arnIn, type Target } from "../target.ts";
import { allow } from "./statements.ts";

/** Only the secrets and topics that the file names. */
export function sendNotices(target: Target): Statement[] {
  const receivers = (target.config.notify ?? []).map(({ receiver }) => receiver);
  // Secrets Manager ends each ARN with six characters of its own.
  const secrets = receivers.flatMap((one) =>
    one.type === "slack" ? arnIn(target, "secretsmanager", `secret:${one.secret}-??????`) : [],
  );
  const topics = receivers.flatMap((one) => (one.type === "sns" ? one.topic : []));
  return [...allow("secretsmanager", ["GetSecretValue"], secrets), ...allow("sns", ["Publish"], topics)];
}
