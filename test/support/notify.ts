/** Receivers of notices. It needs no test runner. */

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { SNS } from "@aws-sdk/client-sns";

export const TOPIC = "arn:aws:sns:us-east-1:111122223333:access";
export const WEBHOOK_TOKEN = "Zq8TokenOfTheWebhook";

export const createTopic = ({ sandbox }) => new SNS(sandbox.clientConfig()).createTopic({ Name: "access" });

/** What a subscriber by email would have read. */
export const emailsFrom = ({ sandbox }) => sandbox.topics.get(TOPIC).map(({ Message }) => JSON.parse(Message).email);

/** An incoming webhook on loopback, with its URL in a secret. Set `answer` to have it misbehave. */
export async function startWebhook({ sandbox }, Name = "lanyard/slack") {
  const server = createServer(async (request, response) => {
    const post = { at: sandbox.clock.now(), ...(await json(request)) };
    webhook.attempts.push(post);
    if (webhook.answer) return webhook.answer(response, request);
    webhook.posts.push(post);
    response.end("ok");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const secrets = new SecretsManager(sandbox.clientConfig());
  const webhook = {
    url: `http://127.0.0.1:${server.address().port}/services/T0/B0/${WEBHOOK_TOKEN}`,
    attempts: [],
    posts: [],
    answer: undefined,
    lines: () => webhook.posts.flatMap(({ text }) => text.split("\n")),
    store: (SecretString) => secrets.putSecretValue({ SecretId: Name, SecretString }),
    close: () => server.close().closeAllConnections(),
  };
  await secrets.createSecret({ Name, SecretString: `${webhook.url}\n` });
  return webhook;
}
