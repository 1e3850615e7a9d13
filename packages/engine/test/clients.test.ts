import { ListClustersCommand } from "@aws-sdk/client-eks";
import { ListRolesCommand } from "@aws-sdk/client-iam";
import { loadConfig } from "@lanyard/core/config";
import { expect, onTestFinished, test, vi } from "vitest";
import { HOME, MEMBER } from "../../../test/support/accounts.ts";
import { aWorld, configOf } from "../../../test/support/world.ts";
import { Aws } from "../src/aws/clients.ts";

const region = "us-east-1";

async function connected(settings) {
  const { sandbox } = await aWorld(settings);
  const { config } = loadConfig(configOf(settings));
  const place = { account: HOME, region, iamRegion: region, partition: "aws" };
  const client = sandbox.clientConfig({ role: "lanyard" });
  return { sandbox, aws: Aws.connect({ ...place, config, stage: "production", client }) };
}

test("a call over the limit waits, and holds up no other account, region or service", async () => {
  const { aws } = await connected({ accounts: [{ id: MEMBER }], limits: { callsPerSecond: { iam: 20, eks: 20 } } });
  vi.useFakeTimers({ toFake: ["setTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const list = (account, region) => aws.eks({ account, region }).send(new ListClustersCommand());

  let answered = 0;
  const burst = Array.from({ length: 21 }, () => list(HOME, region).then(() => answered++));
  await Promise.all(burst.slice(0, 20));
  await Promise.all([list(MEMBER, region), list(HOME, "eu-west-1"), aws.iam(HOME).send(new ListRolesCommand())]);
  expect(answered).toBe(20);
  vi.advanceTimersByTime(50);
  await burst[20];
});

test("a throttled call is tried again, adaptively", async () => {
  const { aws, sandbox } = await connected({});
  const eks = aws.eks({ account: HOME, region });
  const start = sandbox.calls.length;
  sandbox.fail("ListClusters", { code: "ThrottlingException", status: 429, times: 1 });
  const { clusters, $metadata } = await eks.send(new ListClustersCommand());
  expect([clusters, $metadata.attempts, sandbox.calls.length - start]).toEqual([[], 2, 2]);
  expect(await eks.config.retryStrategy()).toMatchObject({ mode: "adaptive" });
});
