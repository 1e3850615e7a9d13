/** The IAM side of workload identity, on moto. It has no Pod Identity, so EKS and the table stay in the sandbox. */

import { IAM } from "@aws-sdk/client-iam";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { withoutWaits } from "../support/commands.ts";
import { policyDocument } from "../support/iam.ts";
import { startMoto } from "../support/real/moto.ts";
import { aWorldWithProd, EC2, issuerOf, providerOf, READY } from "../support/workloads.ts";
import { configOf } from "../support/world.ts";

let moto;
let iam: IAM;
beforeAll(async () => {
  moto = await startMoto();
  iam = new IAM(moto.client);
});
beforeEach(() => moto.reset());
afterAll(() => moto?.stop());

const createRole = async (RoleName, tags, ...statements) =>
  (
    await iam.createRole({
      RoleName,
      AssumeRolePolicyDocument: JSON.stringify(policyDocument(...statements)),
      Tags: Object.entries<string>(tags).map(([Key, Value]) => ({ Key, Value })),
    })
  ).Role.Arn;

const trustOf = async (RoleName) =>
  JSON.parse(decodeURIComponent((await iam.getRole({ RoleName })).Role.AssumeRolePolicyDocument));

const providers = async () => (await iam.listOpenIDConnectProviders()).OpenIDConnectProviderList.map(({ Arn }) => Arn);

/** The sandbox's EKS and STS decide by its own IAM, so that gets a copy of moto's roles and providers. */
async function mirror(world) {
  for (const { RoleName } of (await iam.listRoles()).Roles) {
    const trust = await trustOf(RoleName);
    await (world.sandbox.iam().state.find("role", RoleName)
      ? world.iam.updateAssumeRolePolicy({ RoleName, PolicyDocument: JSON.stringify(trust) })
      : world.createRole(RoleName, {}, trust));
  }
  const copied = await world.providers();
  for (const OpenIDConnectProviderArn of (await providers()).filter((arn) => !copied.includes(arn))) {
    const { Url, ClientIDList } = await iam.getOpenIDConnectProvider({ OpenIDConnectProviderArn });
    await world.iam.createOpenIDConnectProvider({ Url: `https://${Url}`, ClientIDList });
  }
}

/** `lanyard sync`, with each call to IAM sent to moto. Gives its result, and what it wrote there. */
async function sync(world, config: object = READY) {
  const client = world.sandbox.clientConfig();
  const writes = [];
  async function handle(request, options) {
    if (!request.headers.authorization.includes("/iam/aws4_request")) return client.requestHandler.handle(request);
    const action = new URLSearchParams(request.body).get("Action");
    const port = Number(new URL(moto.endpoint).port);
    const response = await iam.config.requestHandler.handle({ ...request, port }, options);
    if (/^(Get|List)/.test(action)) return response;
    writes.push(action);
    await mirror(world);
    return response;
  }
  await mirror(world);
  world.write("lanyard.yaml", configOf(config));
  const { stdout, ...result } = await world.cli("sync --json", { client: { ...client, requestHandler: { handle } } });
  expect([result.code, withoutWaits(result.stderr)], stdout).toEqual([0, ""]);
  return { ...JSON.parse(stdout), writes };
}

const aWorldWithoutLambdas = () => aWorldWithProd(READY, { deployed: false });

test("the provider and the statements are made once, beside others' own, and are taken away again", async () => {
  const world = await aWorldWithoutLambdas();
  const theirs = { Sid: "Instances", ...EC2, Condition: { StringEquals: { "aws:SourceAccount": [world.account] } } };
  const tags = { "lanyard/pod/prod": "web/api jobs/cron", "lanyard/irsa/prod": "web/old" };
  const role = await createRole("api", tags, theirs);
  expect(await sync(world)).toMatchObject({ refusals: [], writes: expect.arrayContaining(["UpdateAssumeRolePolicy"]) });

  const provider = await iam.getOpenIDConnectProvider({ OpenIDConnectProviderArn: providerOf(world) });
  expect(provider).toMatchObject({ ClientIDList: ["sts.amazonaws.com"], Tags: [{ Key: "lanyard/owner" }] });
  expect((await trustOf("api")).Statement).toMatchObject([theirs, {}, {}, {}]);
  const roles = ["web/api", "jobs/cron", "web/old"].map((workload) => world.roleOfPod("prod", workload));
  expect(roles).toEqual([role, role, role]);
  expect(await sync(world)).toMatchObject({ writes: [], changes: [] });

  await iam.untagRole({ RoleName: "api", TagKeys: Object.keys(tags) });
  await sync(world);
  expect(await trustOf("api")).toEqual(policyDocument(theirs));
});

test("a provider that exists is used and never deleted, and trust that suffices is not written", async () => {
  const world = await aWorldWithoutLambdas();
  const Url = `https://${issuerOf(world)}`;
  await iam.createOpenIDConnectProvider({ Url, ClientIDList: ["sts.amazonaws.com"], ThumbprintList: ["9".repeat(40)] });
  const [statement] = JSON.parse((await world.cli("trust prod web/api --irsa")).stdout).Statement;
  const role = await createRole("api", { "lanyard/irsa/prod": "web/api" }, statement);
  expect(await sync(world)).toMatchObject({ refusals: [], writes: [] });
  expect(world.roleOfPod("prod", "web/api")).toBe(role);

  await iam.deleteRole({ RoleName: "api" });
  await sync(world, {});
  expect(await providers()).toEqual([providerOf(world)]);
});

test("Lanyard's provider outlasts the setting only while someone's role trusts it", async () => {
  const world = await aWorldWithoutLambdas();
  await sync(world);
  await createRole("theirs", {}, ...JSON.parse((await world.cli("trust prod web/api --irsa")).stdout).Statement);
  expect((await sync(world, {})).findings).toContainEqual(expect.objectContaining({ reason: "StillInUse" }));
  expect(await providers()).toEqual([providerOf(world)]);

  await iam.deleteRole({ RoleName: "theirs" });
  await sync(world, {});
  expect(await providers()).toEqual([]);
});

test("what would pass the account's limit is refused, and the last removal leaves a policy that admits no one", async () => {
  const world = await aWorldWithoutLambdas();
  await createRole("api", { "lanyard/pod/prod": "a/a b/b c/c d/d e/e f/f g/g" }, EC2);
  const { refusals } = await sync(world);
  const message = expect.stringContaining("limit is 2048");
  expect(refusals).toMatchObject([
    { reason: "TrustPolicyFull", message },
    { reason: "TrustPolicyFull", message },
  ]);
  const [, ...own] = (await trustOf("api")).Statement;
  expect(own).toHaveLength(5);

  await iam.updateAssumeRolePolicy({ RoleName: "api", PolicyDocument: JSON.stringify(policyDocument(...own)) });
  await iam.untagRole({ RoleName: "api", TagKeys: ["lanyard/pod/prod"] });
  await sync(world);
  expect((await trustOf("api")).Statement).toMatchObject([{ Effect: "Deny" }]);
});
