import { describe, expect, test } from "vitest";
import { aWorld, HOUR, SECOND } from "../../support/world.ts";

const RULES = {
  allow: [
    {
      principals: ["role/payments/*", "user/*"],
      clusters: { name: "*" },
      access: ["view", "edit:payments"],
      pod: ["payments/*"],
    },
  ],
};

describe.each(["API", "CONFIG_MAP"])("on a cluster in %s mode", (mode) => {
  test("a tag gives what a rule allows, and its removal takes only that", async () => {
    const world = await aWorld(RULES);
    await world.createCluster("prod", { mode, namespaces: ["payments"] });
    await world.createRole("payments/other", { "lanyard/access/prod": "view" });
    await world.createRole("payments/dev");
    await world.createRole("outsider", { "lanyard/access/prod": "view" });
    await world.drain();
    const backend = async () => (mode === "API" ? world.entriesOf("prod") : world.awsAuth("prod"));
    const before = await backend();

    await world.tagRole("dev", { "lanyard/access/prod": "view edit:payments cluster-admin" });
    await world.drain();
    expect([world.levelOf("prod", "dev"), world.levelOf("prod", "dev", "payments")]).toEqual(["view", "edit"]);
    expect(world.levelOf("prod", "outsider")).toBeUndefined();
    expect(await world.answers()).toEqual([
      "dev cluster-admin: denied NotAllowed",
      "dev edit:payments: granted InPlace",
      "dev view: granted InPlace",
      "other view: granted InPlace",
      "outsider view: denied NotAllowed",
    ]);

    await world.untagRole("dev", "lanyard/access/prod");
    await world.drain();
    expect(world.levelOf("prod", "dev", "payments")).toBeUndefined();
    expect(world.levelOf("prod", "other")).toBe("view");
    expect(await backend()).toEqual(before);
    expect(await world.answers()).toEqual(["other view: granted InPlace", "outsider view: denied NotAllowed"]);
  });

  test("a user's tag and a cluster's tag grant too", async () => {
    const world = await aWorld(RULES);
    const resourceArn = await world.createCluster("prod", { mode });
    await world.iam.createUser({ UserName: "reader", Tags: [{ Key: "lanyard/access/prod", Value: "view" }] });
    await world.createRole("payments/ci");
    await world.eks.tagResource({ resourceArn, tags: { "lanyard/grant/role/ci": "view" } });
    await world.drain();
    expect(world.sandbox.levelOf(world.cluster("prod"), { user: "reader" })).toBe("view");
    expect(world.levelOf("prod", "ci")).toBe("view");

    await world.eks.untagResource({ resourceArn, tagKeys: ["lanyard/grant/role/ci"] });
    await world.drain();
    expect(world.levelOf("prod", "ci")).toBeUndefined();
  });

  test("until= ends its own tag on time, with no event", async () => {
    const world = await aWorld();
    await world.createCluster("prod", { mode });
    await world.createRole("sre", {
      "lanyard/access/prod": "view",
      "lanyard/access.incident/prod": `cluster-admin until=${world.in(HOUR / 6)}`,
    });
    await world.drain();
    world.loseEvents();
    await world.advance(HOUR / 6 - 2 * SECOND);
    expect(world.levelOf("prod", "sre")).toBe("cluster-admin");
    await world.advance(2 * SECOND);
    expect(world.levelOf("prod", "sre")).toBe("view");
    expect(await world.answers()).toEqual(["sre cluster-admin: expired Expired", "sre view: granted InPlace"]);
  });
});

test("a pod tag gets its trust statement first, then the association, and both go with it", async () => {
  const world = await aWorld(RULES);
  const cluster = await world.createCluster("prod");
  await world.createRole("payments/api");
  const before = await world.trustOf("api");

  await world.tagRole("api", { "lanyard/pod/prod": "payments/api" });
  const writes = await world.writesDuring(() => world.settle());
  expect(writes.slice(0, 2)).toEqual(["UpdateAssumeRolePolicy", "CreatePodIdentityAssociation"]);
  expect((await world.trustOf("api")).Statement).toEqual([
    ...before.Statement,
    {
      Sid: expect.stringMatching(/^Lanyard/),
      Effect: "Allow",
      Principal: { Service: "pods.eks.amazonaws.com" },
      Action: ["sts:AssumeRole", "sts:TagSession"],
      Condition: {
        StringEquals: {
          "aws:RequestTag/eks-cluster-arn": cluster,
          "aws:RequestTag/kubernetes-namespace": "payments",
          "aws:RequestTag/kubernetes-service-account": "api",
        },
      },
    },
  ]);
  expect(world.roleOfPod("prod", "payments/api")).toBe(world.roleArn("payments/api"));

  await world.untagRole("api", "lanyard/pod/prod");
  await world.drain();
  expect((await world.eks.listPodIdentityAssociations({ clusterName: "prod" })).associations).toEqual([]);
  expect(await world.trustOf("api")).toEqual(before);
});

test("a tag that cannot be read names the cause, changes nothing and blocks no other", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.drain();

  await world.tagRole("dev", { "lanyard/access/prod": "edti", "lanyard/acess/prod": "admin" });
  expect(await world.writesDuring(() => world.settle())).toEqual([]);
  expect(world.levelOf("prod", "dev")).toBe("view");
  const invalid = (await world.status()).requests.filter(({ state }) => state === "invalid");
  expect(invalid.map(({ message }) => message).sort()).toEqual([
    expect.stringMatching(/"acess".*access/),
    expect.stringMatching(/"edti".*edit/),
  ]);

  await world.tagRole("dev", { "Lanyard/Access.more/prod": "  ADMIN:Web " });
  await world.drain();
  expect(world.levelOf("prod", "dev", "web")).toBe("admin");
});

test("a wrong lanyard.yaml gives its line and cause, and no call is made", async () => {
  const world = await aWorld({}, { deployed: false });
  world.write("lanyard.yaml", "version: 1\nclusters:\n  - match: { name: prod }\n    mdoe: enforce\n");
  const calls = world.sandbox.calls.length;
  for (const command of ["validate", "plan", "sync"]) {
    const { code, stderr } = await world.cli(command);
    expect(code).toBe(1);
    expect(stderr).toMatch(/lanyard\.yaml:4: .*"mdoe".*mode/);
  }
  expect(world.sandbox.calls).toHaveLength(calls);
});
