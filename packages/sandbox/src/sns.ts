/** Standard topics, which keep what is published to them and have no subscribers. */

import { randomUUID } from "node:crypto";
import * as sdk from "@aws-sdk/client-sns";
import { arnIn, type Call, refuse, type Service } from "./service.ts";

export type Topics = Map<string, sdk.PublishInput[]>;

const LARGEST_MESSAGE = 256 * 1024;

const invalid = (what: string) => refuse("InvalidParameter", `Invalid parameter: ${what}`);

function hasDefault(message: string): boolean {
  try {
    return typeof JSON.parse(message).default === "string";
  } catch {
    return false;
  }
}

export function snsService(topics: Topics): Service {
  return {
    protocol: "query",
    sdk,
    permissions: (call) => [
      {
        action: `sns:${call.action}`,
        resource: String(call.input.TopicArn ?? arnIn(call, "sns", `${call.input.Name}`)),
      },
    ],
    operations: {
      CreateTopic({ Name = "" }: sdk.CreateTopicInput, call: Call) {
        if (!/^[\w-]{1,256}$/.test(Name)) invalid("Topic Name");
        const TopicArn = arnIn(call, "sns", Name);
        topics.set(TopicArn, topics.get(TopicArn) ?? []);
        return { TopicArn };
      },
      Publish(input: sdk.PublishInput, call: Call) {
        const { TopicArn = "", Message = "", Subject, MessageStructure } = input;
        const [, , , region, account] = TopicArn.split(":");
        if (region !== call.region) invalid("TopicArn");
        // A topic's default policy admits only its own account, and the sandbox has no other.
        if (account !== call.account) refuse("AuthorizationError", "No resource-based policy allows SNS:Publish.", 403);
        const published = topics.get(TopicArn) ?? refuse("NotFound", "Topic does not exist", 404);
        if (!Message || Buffer.byteLength(Message) > LARGEST_MESSAGE) invalid("Message");
        if (Subject !== undefined && !/^\P{Cc}{1,99}$/u.test(Subject)) invalid("Subject");
        if (MessageStructure === "json" && !hasDefault(Message)) invalid("Message Structure - No default entry");
        published.push(input);
        return { MessageId: randomUUID() };
      },
    },
  };
}
