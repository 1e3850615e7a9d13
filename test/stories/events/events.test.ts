import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { aWorld, MINUTE, World } from "../../support/world.ts";

const CALL = "AWS API Call via CloudTrail";
const PROD = "arn:aws:eks:us-east-1:111122223333:cluster/prod";

const eksCall = (eventName, requestParameters) => ["aws.eks", CALL, [], { eventName, requestParameters }];
const iamCall = (eventName, requestParameters) => ["aws.iam", CALL, [], { eventName, requestParameters }];

describe("each form of event leads to the change behind it", () => {
  let world: World;
  let count = 0;
  beforeAll(async () => {
    world = await World.start();
    await world.createCluster("prod");
    world.loseEvents();
  });
  afterAll(() => world.close());

  async function deliver(parts) {
    world.sandbox.buses.deliver(world.sandbox.buses.eventAt(world, ...parts));
    await world.drain();
  }

  test.each([
    ["a lifecycle event", ["aws.eks", "EKS Cluster Creation Succeeded", [PROD], {}]],
    ["a lifecycle event with a name", ["aws.eks", "EKS Cluster Update Succeeded", [], { clusterName: "prod" }]],
    ["a lifecycle event that names nothing", ["aws.eks", "EKS Cluster Creation Succeeded", [], {}]],
    ["CreateCluster with name", eksCall("CreateCluster", { name: "prod" })],
    ["CreateCluster with clusterName", eksCall("CreateCluster", { clusterName: "prod" })],
    ["TagResource with a plain ARN", eksCall("TagResource", { resourceArn: PROD, tags: { a: "b" } })],
    ["TagResource with an encoded ARN", eksCall("TagResource", { resourceArn: encodeURIComponent(PROD) })],
    ["UntagResource with one key", eksCall("UntagResource", { resourceArn: PROD, tagKeys: "a" })],
    ["a node group's tag", eksCall("TagResource", { resourceArn: PROD.replace("cluster/prod", "nodegroup/prod/a/1") })],
    ["a tag change", ["aws.tag", "Tag Change on Resource", [PROD], { service: "eks", "resource-type": "cluster" }]],
  ])("%s", async (_form, parts) => {
    const role = `role${++count}`;
    await world.createRole(role);
    await world.eks.tagResource({ resourceArn: PROD, tags: { [`lanyard/grant/role/${role}`]: "view" } });
    await deliver(parts);
    expect(world.levelOf("prod", role)).toBe("view");
  });

  test.each([
    ["TagRole", (role) => iamCall("TagRole", { roleName: role, tags: [{ key: "team", value: "web" }] })],
    [
      "TagRole in other letter case",
      (role) => iamCall("TagRole", { RoleName: role.toUpperCase(), Tags: [{ Key: "a" }] }),
    ],
    ["CreateRole", (role) => iamCall("CreateRole", { roleName: role, path: "/" })],
    ["UntagRole", (role) => iamCall("UntagRole", { roleName: role, tagKeys: ["other"] })],
    ["CreateAccessEntry", (role) => eksCall("CreateAccessEntry", { name: "prod", principalArn: world.roleArn(role) })],
    [
      "AssociateAccessPolicy",
      (role) =>
        eksCall("AssociateAccessPolicy", { name: "prod", principalArn: encodeURIComponent(world.roleArn(role)) }),
    ],
  ])("%s", async (_form, partsFor) => {
    const role = `role${++count}`;
    await world.createRole(role, { "lanyard/access/prod": "view" });
    await deliver(partsFor(role));
    expect(world.levelOf("prod", role)).toBe("view");
  });

  test("but what an event says of a tag is not believed", async () => {
    await world.createRole("forger");
    await deliver(iamCall("TagRole", { roleName: "forger", tags: [{ key: "lanyard/access/prod", value: "admin" }] }));
    expect(world.levelOf("prod", "forger")).toBeUndefined();
  });
});

const bodyOf = (world, parts, more = {}) =>
  JSON.stringify({ ...world.sandbox.buses.eventAt(world, ...parts), ...more });

test("failed calls cause no call, and an event from elsewhere only a check that the file is the deployed one", async () => {
  const world = await aWorld();
  const queue = world.backend.queue("events");
  for (const requestParameters of [{ name: "prod" }, null])
    queue.send(bodyOf(world, ["aws.eks", CALL, [], { eventName: "CreateCluster", errorCode: "X", requestParameters }]));
  expect(await world.callsDuring(() => world.drain())).toEqual([]);
  queue.send(bodyOf(world, iamCall("TagRole", { roleName: "dev" }), { account: "999999999999" }));
  queue.send(bodyOf(world, eksCall("CreateCluster", { name: "prod" }), { region: "eu-north-1" }));
  const calls = await world.callsDuring(() => world.drain());
  expect(calls.map(({ action }) => action)).toEqual(["GetItem", "GetItem"]);
  expect(queue.messages.size).toBe(0);
  expect(world.metric("EventsDropped")).toEqual([]);
});

test("a malformed message is logged without its content and dropped, and its batch goes on", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const malformed = [
    "hunter2 is not JSON",
    "null",
    '{"source":"aws.iam","detail":"hunter2"}',
    bodyOf(world, iamCall("TagRole", null)),
    bodyOf(world, iamCall("TagRole", { roleName: "hunter2/../x" })),
    bodyOf(world, eksCall("TagResource", { resourceArn: "%hunter2" })),
    bodyOf(world, eksCall("CreateCluster", { name: "hunter2 #" })),
  ];
  for (const body of malformed) world.backend.queue("events").send(body);
  world.backend.queue("work").send("hunter2");
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.drain();

  expect(world.levelOf("prod", "dev")).toBe("view");
  const dropped = world.printed.filter(({ message }) => message === "Dropped a malformed message");
  expect(dropped).toHaveLength(malformed.length + 1);
  expect(JSON.stringify(world.printed)).not.toContain("hunter2");
  for (const queue of ["events", "work", "dead"]) expect(world.backend.queue(queue).messages.size).toBe(0);
});

test("only the message that failed comes again", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  world.sandbox.fail(({ action, input }) => action === "PutItem" && JSON.stringify(input).includes("unlucky"), {
    times: 1,
  });
  for (const role of ["first", "unlucky", "last"]) await world.createRole(role, { "lanyard/access/prod": "view" });
  await world.drain();
  expect(["first", "unlucky", "last"].map((role) => world.levelOf("prod", role))).toEqual(["view", undefined, "view"]);
  expect([...world.backend.queue("events").messages.values()]).toMatchObject([
    { body: expect.stringContaining("unlucky") },
  ]);

  await world.advance(7 * MINUTE);
  expect(world.levelOf("prod", "unlucky")).toBe("view");
  expect(world.backend.queue("events").messages.size).toBe(0);
});

test("the event's id correlates the logs of route and reconcile", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const ids = [];
  world.sandbox.buses.tamper = (event) => {
    ids.push(event.id);
    return [event];
  };
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.drain();
  const lines = world.printed.filter((line) => line.correlation_id === ids[0]);
  expect(lines.map((line) => `${line.function_name}: ${line.message}`)).toEqual([
    "route: Routed",
    "reconcile: Reconciled",
  ]);
});
