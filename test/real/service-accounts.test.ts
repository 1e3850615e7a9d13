/** The Kubernetes side of workload identity, on a real API server. */

import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, expect, test } from "vitest";
import { policyDocument } from "../support/iam.ts";
import { RealCluster } from "../support/real/kubernetes.ts";
import { requestOf } from "../support/status.ts";
import { recordsClaim } from "../support/table.ts";
import { EC2, issuerOf, providerOf, READY, ROLE_ANNOTATION } from "../support/workloads.ts";
import { World } from "../support/world.ts";

const TAG = "lanyard/irsa/prod";
const ACCOUNTS = "/api/v1/namespaces/web/serviceaccounts";
const PODS = "/api/v1/namespaces/web/pods";

let world: World;
let real: RealCluster;
beforeAll(async () => {
  world = await World.start(READY);
  real = await RealCluster.create(world, "prod", { namespaces: ["web", "doomed"] });
});
afterAll(async () => {
  await real?.close();
  world.close();
});

const annotationsOf = async (name) => (await real.get(`${ACCOUNTS}/${name}`))?.metadata.annotations;

async function edit(name, change) {
  const current = await real.get(`${ACCOUNTS}/${name}`);
  expect(await real.api("PUT", `${ACCOUNTS}/${name}`, { ...current, ...change })).toMatchObject({ status: 200 });
}

test("service accounts are made or annotated, and removal leaves all that is someone else's", async () => {
  const theirs = {
    metadata: { name: "theirs", labels: { app: "api" }, annotations: { team: "web" } },
    imagePullSecrets: [{ name: "registry" }],
    automountServiceAccountToken: false,
  };
  await real.post(ACCOUNTS, theirs);
  const role = await world.createRole("api", { [TAG]: "web/made web/theirs web/built-on" }, policyDocument(EC2));
  await world.settle();
  for (const name of ["made", "theirs"]) expect(await annotationsOf(name)).toMatchObject({ [ROLE_ANNOTATION]: role });
  await edit("built-on", { imagePullSecrets: theirs.imagePullSecrets });
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);

  await world.untagRole("api", TAG);
  await world.settle();
  expect([await real.get(`${ACCOUNTS}/made`), await annotationsOf("theirs")]).toEqual([undefined, { team: "web" }]);
  expect(await real.get(`${ACCOUNTS}/theirs`)).toMatchObject(theirs);
  const { imagePullSecrets, metadata } = await real.get(`${ACCOUNTS}/built-on`);
  expect([imagePullSecrets, metadata.annotations]).toEqual([theirs.imagePullSecrets, undefined]);
});

test("the trust names the claims of a real token, and envsubst makes the same from the ConfigMap", async () => {
  await world.createRole("claims", { [TAG]: "web/api.v2" }, policyDocument(EC2));
  await world.settle();
  const { status } = await real.post(`${ACCOUNTS}/api.v2/token`, { spec: { audiences: ["sts.amazonaws.com"] } });
  const { aud, sub } = JSON.parse(Buffer.from(status.token.split(".")[1], "base64url").toString());
  const statement = {
    Effect: "Allow",
    Principal: { Federated: providerOf(world) },
    Action: "sts:AssumeRoleWithWebIdentity",
    Condition: { StringEquals: { [`${issuerOf(world)}:aud`]: aud[0], [`${issuerOf(world)}:sub`]: sub } },
  };
  expect(await world.trustOf("claims")).toEqual(policyDocument(EC2, { Sid: expect.any(String), ...statement }));

  const { data } = await real.get("/api/v1/namespaces/kube-public/configmaps/lanyard-oidc");
  const env = { PATH: process.env.PATH, NAMESPACE: "web", SERVICE_ACCOUNT: "api.v2" };
  const filled = execFileSync("envsubst", { input: data["trust-policy.json"], env, encoding: "utf8" });
  expect(JSON.parse(filled)).toEqual(policyDocument(statement));
});

test("an edit between Lanyard's read and its write is not lost", async () => {
  await real.post(ACCOUNTS, { metadata: { name: "raced" } });
  const stop = world.sandbox.intercept(async (call, proceed) => {
    // The claim is recorded after the read and before the write.
    if (recordsClaim(call, "service-account", "web/raced")) {
      stop();
      await edit("raced", { imagePullSecrets: [{ name: "late" }] });
    }
    return proceed();
  });
  const role = await world.createRole("raced", { [TAG]: "web/raced" });
  await world.settle();
  expect(await real.get(`${ACCOUNTS}/raced`)).toMatchObject({
    imagePullSecrets: [{ name: "late" }],
    metadata: { annotations: { [ROLE_ANNOTATION]: role } },
  });
});

test("only the service account's own pods that lack the role are named, until they are gone", async () => {
  for (const name of ["worker", "bystander"]) await real.post(ACCOUNTS, { metadata: { name } });
  const start = (name, serviceAccountName, env = []) =>
    real.post(PODS, { metadata: { name }, spec: { serviceAccountName, containers: [{ name, image: "none", env }] } });
  await start("worker-1", "worker");
  await start("worker-2", "worker", [{ name: "AWS_ROLE_ARN", value: world.roleArn("worker") }]);
  await start("bystander-1", "bystander");
  await world.createRole("worker", { [TAG]: "web/worker" });
  await world.settle();
  expect(await world.findings()).toMatchObject([
    {
      reason: "PodsNeedRestart",
      resource: "web/worker",
      message: expect.stringMatching(/grant: worker-1\. .* delete pod worker-1$/),
    },
  ]);

  await real.api("DELETE", `${PODS}/worker-1`);
  await world.sweep();
  expect(await world.findings()).toEqual([]);
});

test("a namespace that is being deleted is named as the cause", async () => {
  // With no namespace controller here, it stays Terminating.
  await real.api("DELETE", "/api/v1/namespaces/doomed");
  await world.createRole("doomed", { [TAG]: "doomed/api" });
  await world.settle();
  const message = "The namespace doomed is being deleted.";
  expect(await requestOf(world, "doomed")).toMatchObject({ state: "pending", reason: "NamespaceMissing", message });
});
