import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";
import { parseArn } from "@lanyard/core";
import type { Aws } from "../aws/clients.ts";
import { escapeForSlack } from "./message.ts";

const FENCE = "```";

/** Amazon Q Developer reads Markdown and bare mentions, and has no setting for plain text. */
function asCodeBlock(text: string): string {
  const inert = escapeForSlack(text)
    .replaceAll("`", "'")
    .replace(/@(?=(here|channel|everyone)\b)/gi, "@\u200b");
  return [FENCE, inert, FENCE].join("\n");
}

/** Email gets the text. Every other subscriber gets the one form that Amazon Q Developer passes on to chat. */
export async function publishToTopic(aws: Aws, ownAccount: string, TopicArn: string, text: string): Promise<void> {
  const custom = { version: "1.0", source: "custom", content: { description: asCodeBlock(text) } };
  const Message = JSON.stringify({ default: JSON.stringify(custom), email: text });
  const sns = aws.client(SNSClient, ownAccount, parseArn(TopicArn)?.region ?? "");
  await sns.send(new PublishCommand({ TopicArn, Subject: "Lanyard", MessageStructure: "json", Message }));
}
