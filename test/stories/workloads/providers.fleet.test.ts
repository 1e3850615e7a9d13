import { expect, test } from "vitest";
import { MEMBER } from "../../support/accounts.ts";
import { policyDocument } from "../../support/iam.ts";
import { reasonsFound, requestOf } from "../../support/status.ts";
import {
  applyServiceAccount,
  aWorldWithProd,
  irsaTrust,
  issuerOf,
  providerOf,
  READY,
  ROLE_ANNOTATION,
} from "../../support/workloads.ts";
import { aWorld, everyCluster, HOUR, MINUTE } from "../../support/world.ts";

const WITHOUT_OIDC = everyCluster({ createServiceAccounts: true });

// https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/3972
test("a provider that exists is used as it is, and outlives its cluster", async () => {
  const world = await aWorldWithProd(READY, { deployed: false });
  const [Url, ThumbprintList] = [`https://${issuerOf(world)}`, ["9".repeat(40)]];
  await world.iam.createOpenIDConnectProvider({ Url, ThumbprintList, ClientIDList: ["sts.amazonaws.com"] });
  await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  const arn = providerOf(world);

  const writes = await world.writesDuring(async () => {
    await world.deploy(READY);
    await world.settle();
    expect(world.roleOfPod("prod", "web/api")).toBe(world.roleArn("api"));
    expect((await world.status()).clusters).toMatchObject([{ issuer: Url, providerArn: arn }]);
    await world.eks.deleteCluster({ name: "prod" });
    await world.sweep();
  });
  expect(writes.filter((action) => action.includes("Provider"))).toEqual([]);
  const found = await world.iam.getOpenIDConnectProvider({ OpenIDConnectProviderArn: arn });
  expect([found.ThumbprintList, found.Tags ?? []]).toEqual([ThumbprintList, []]);
  expect(await world.findings()).toMatchObject([{ reason: "OrphanProvider", resource: arn }]);
});

test("someone else's provider that lacks the audience is reported, and not changed", async () => {
  const world = await aWorldWithProd(READY, { deployed: false });
  await world.iam.createOpenIDConnectProvider({ Url: `https://${issuerOf(world)}`, ClientIDList: ["vault"] });
  await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  await world.deploy(READY);
  expect(await world.answers()).toEqual(["api web/api: pending ProviderLacksAudience"]);

  const audience = { OpenIDConnectProviderArn: providerOf(world), ClientID: "sts.amazonaws.com" };
  await world.iam.addClientIDToOpenIDConnectProvider(audience);
  await world.settle();
  expect(await world.answers()).toEqual(["api web/api: granted InPlace"]);
});

// https://github.com/terraform-aws-modules/terraform-aws-eks/issues/1704
test.each([
  ["cn-north-1", "aws-cn"],
  ["us-gov-west-1", "aws-us-gov"],
])("in %s the ARNs are in %s, and the audience is the usual one", async (region, partition) => {
  const world = await aWorldWithProd(READY, { region });
  const role = await world.createRole("api", { "lanyard/irsa/prod": "web/api", "lanyard/pod/prod": "web/job" });
  await world.settle();

  const [arn] = await world.providers();
  expect(arn).toBe(`arn:${partition}:iam::111122223333:oidc-provider/${issuerOf(world)}`);
  const { ClientIDList } = await world.iam.getOpenIDConnectProvider({ OpenIDConnectProviderArn: arn });
  expect(ClientIDList).toEqual(["sts.amazonaws.com"]);
  expect([world.roleOfPod("prod", "web/api"), world.roleOfPod("prod", "web/job")]).toEqual([role, role]);
  expect(JSON.stringify(await world.trustOf("api"))).not.toContain("arn:aws:");
});

// https://github.com/aws/aws-cdk/issues/9529
test("nothing is made for a cluster that fails, and it is not polled", async () => {
  const world = await aWorld(READY);
  await world.startCluster("moraine");
  await world.startCluster("sound");
  await world.drain();
  world.cluster("moraine").shown.status = "FAILED";
  const writes = await world.writesDuring(() => world.settle());

  expect(writes.filter((action) => action === "CreateOpenIDConnectProvider")).toHaveLength(1);
  expect(await world.providers()).toEqual([providerOf(world, "sound")]);
  expect(await world.findings()).toMatchObject([{ reason: "ClusterFailed", resource: world.clusterArn("moraine") }]);
  const later = await world.callsDuring(() => world.advance(10 * MINUTE));
  expect(later.filter(({ service }) => service === "eks")).toEqual([]);
});

test("a full quota of providers is reported, and no role trusts a provider that is not there", async () => {
  const world = await aWorld(READY);
  await world.iam.createOpenIDConnectProvider({ Url: "https://ci.example.com" });
  world.sandbox.iam().quotas.ProvidersQuota = 1;
  await world.createCluster("prod", { namespaces: ["web"] });
  await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  await world.drain();
  const full = { reason: "QuotaReached", message: expect.stringContaining("quota of OIDC providers, with 1") };
  expect(await world.findings()).toMatchObject([full]);
  expect(await requestOf(world, "api")).toMatchObject({ state: "pending", ...full });
  expect(JSON.stringify(await world.trustOf("api"))).not.toContain("oidc");

  world.sandbox.iam().quotas.ProvidersQuota = 2;
  await world.settle();
  expect(await world.answers()).toEqual(["api web/api: granted InPlace"]);
  expect(await world.findings()).toEqual([]);
});

test("a provider that is no longer wanted stays while another role trusts it", async () => {
  const world = await aWorldWithProd();
  await world.createRole("theirs", {}, policyDocument(irsaTrust(world, "web/theirs")));
  await world.deploy(everyCluster({ podIdentityAgent: true }));
  expect(await world.providers()).toHaveLength(1);
  expect(await world.findings()).toMatchObject([{ reason: "StillInUse", message: expect.stringContaining("theirs") }]);
  expect(world.cluster("prod").objects.get("configmaps", "kube-public", "lanyard-oidc")).toBeUndefined();

  await world.iam.deleteRole({ RoleName: "theirs" });
  await world.settle();
  expect([await world.providers(), await world.findings()]).toEqual([[], []]);
  expect((await world.status()).clusters[0].providerArn).toBeUndefined();
});

test("a request that waits for the provider is granted as soon as the cluster's tag asks for it", async () => {
  const world = await aWorldWithProd(WITHOUT_OIDC);
  const role = await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  await world.advance(3 * MINUTE);
  expect(await world.answers()).toEqual(["api web/api: pending NoOidcProvider"]);

  await world.eks.tagResource({ resourceArn: world.clusterArn("prod"), tags: { "lanyard/oidc": "true" } });
  await world.drain();
  expect(world.roleOfPod("prod", "web/api")).toBe(role);

  await world.iam.deleteOpenIDConnectProvider({ OpenIDConnectProviderArn: providerOf(world) });
  await world.drain();
  expect(world.roleOfPod("prod", "web/api")).toBe(role);
});

test("a mistyped lanyard/oidc keeps the provider that it asked for, and makes none", async () => {
  const world = await aWorldWithProd(WITHOUT_OIDC);
  async function providersAfter(value) {
    await world.eks.tagResource({ resourceArn: world.clusterArn("prod"), tags: { "lanyard/oidc": value } });
    await world.drain();
    return (await world.providers()).length;
  }
  expect([await providersAfter("ture"), await providersAfter("true"), await providersAfter("ture")]).toEqual([0, 1, 1]);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
  expect((await world.status()).requests).toMatchObject([{ state: "invalid", reason: "UnreadableTag" }]);
  expect(await providersAfter("false")).toBe(0);
});

test("a grant stops being called granted when someone deletes their provider", async () => {
  const world = await aWorldWithProd(WITHOUT_OIDC);
  const Url = `https://${issuerOf(world)}`;
  await world.iam.createOpenIDConnectProvider({ Url, ClientIDList: ["sts.amazonaws.com"] });
  await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  await world.settle();
  expect(await world.answers()).toEqual(["api web/api: granted InPlace"]);

  await world.iam.deleteOpenIDConnectProvider({ OpenIDConnectProviderArn: providerOf(world) });
  await world.drain();
  expect(await world.answers()).toEqual(["api web/api: pending NoOidcProvider"]);
});

test("the ConfigMap holds the issuer, the provider and a template that makes a working trust policy", async () => {
  const world = await aWorldWithProd();
  const { data } = world.cluster("prod").objects.get("configmaps", "kube-public", "lanyard-oidc");
  expect(data).toMatchObject({ issuer: `https://${issuerOf(world)}`, "provider-arn": providerOf(world) });

  const values = { NAMESPACE: "web", SERVICE_ACCOUNT: "api" };
  const filled = data["trust-policy.json"].replace(/\$\{?(\w+)}?/g, (_, name) => values[name]);
  const role = await world.createRole("api", {}, JSON.parse(filled));
  for (const workload of ["web/api", "web/other"]) applyServiceAccount(world, workload, { [ROLE_ANNOTATION]: role });
  expect([world.roleOfPod("prod", "web/api"), world.roleOfPod("prod", "web/other")]).toEqual([role, undefined]);
});

test("a role in another account gets a provider there, for as long as it asks", async () => {
  const world = await aWorldWithProd({
    ...READY,
    accounts: [{ id: MEMBER }],
    allow: [{ principals: [`${MEMBER}:role/*`], clusters: { name: "*" }, irsa: ["web/*"] }],
  });
  const other = world.as({ account: MEMBER });
  const tag = `lanyard/irsa/${world.account}:prod`;
  const role = await other.createRole("api", { [tag]: "web/api" });
  await world.settle();
  expect(await other.providers()).toEqual([providerOf(world, "prod", MEMBER)]);
  expect(world.roleOfPod("prod", "web/api")).toBe(role);

  // While its only request is in conflict, the provider is not deleted and made again by every sweep.
  applyServiceAccount(world, "web/taken", { [ROLE_ANNOTATION]: world.roleArn("theirs") });
  await other.tagRole("api", { [tag]: "web/taken" });
  await world.settle();
  expect(await world.answers()).toEqual(["api web/taken: conflict NotOwned"]);
  expect(await world.writesDuring(() => world.advance(HOUR / 2))).toEqual([]);

  await other.untagRole("api", tag);
  await world.sweep();
  expect([await other.providers(), await world.providers()]).toEqual([[], [providerOf(world)]]);
  expect(await reasonsFound(world)).toEqual([]);
});
