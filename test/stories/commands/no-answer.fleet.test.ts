/** Commands against an endpoint that is not answering as AWS does. */

import { once } from "node:events";
import { createServer } from "node:http";
import { TIMEOUTS } from "@lanyard/deployment";
import { HTTP_TIMEOUTS } from "@lanyard/engine";
import { expect, onTestFinished, test } from "vitest";
import { aWorld } from "../../support/world.ts";

const answering = (statusCode, headers, body) => async () => ({
  response: { statusCode, headers, body: Buffer.from(body) },
});
const PAGE = [{ "content-type": "text/html; charset=utf-8" }, "<html><body>Sign in to the network</body></html>"];

/** Runs a command whose calls to one service go to `handle`. */
function runWith(world, command, service, handle) {
  const client = { ...world.sandbox.clientConfig(), maxAttempts: 1 };
  const requestHandler = {
    ...client.requestHandler,
    handle: (request) =>
      (request.headers.authorization.includes(`/${service}/`) ? handle : client.requestHandler.handle)(request),
  };
  return world.cli(command, { client: { ...client, requestHandler } });
}

test("an empty 500 or a web page is called what it is, whichever service it stands in for", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  for (const service of ["sts", "dynamodb", "iam", "eks"]) {
    for (const [answer, message] of [
      [answering(500, {}, ""), "answered HTTP 500, with nothing that can be read"],
      [answering(403, ...PAGE), "A web page (HTTP 403) came back in place of AWS's answer"],
      [answering(200, ...PAGE), "A web page (HTTP 200) came back in place of AWS's answer"],
    ]) {
      const { code, stderr } = await runWith(world, "grant dev prod view", service, answer);
      expect([service, code, stderr]).toEqual([service, 1, expect.stringContaining(message)]);
      expect(stderr).not.toMatch(/credentials|Deserialization|\$response/);
    }
  }
});

test("a command says that it is waiting for a silent endpoint, and gives up by its --timeout", async () => {
  const world = await aWorld({}, { deployed: false });
  const silent = createServer(() => {}).listen(0, "127.0.0.1");
  onTestFinished(() => silent.close().closeAllConnections());
  await once(silent, "listening");
  const { region, credentials } = world.sandbox.clientConfig();
  const client = { region, credentials, endpoint: `http://127.0.0.1:${silent.address().port}` };
  const { code, stderr } = await world.cli("revoke dev prod --wait --timeout 4s", { client });
  expect([code, ...stderr.split("\n", 2)]).toEqual([
    1,
    "Waiting for STS to answer.",
    "AWS cannot be reached in us-east-1: STS did not answer in 4s.",
  ]);
});

test("every function outlives four attempts that get no answer", () => {
  expect(4 * HTTP_TIMEOUTS.requestTimeout).toBeLessThan(Math.min(...Object.values(TIMEOUTS)) * 1000);
});
