import { expect, test } from "vitest";
import { unpublishedEvents } from "../../support/table.ts";
import { aWorld } from "../../support/world.ts";

const requestEvents = (world) =>
  world
    .events()
    .filter((event) => event["detail-type"].startsWith("Request"))
    .map((event) => `${event["detail-type"]} ${event.detail.word}`)
    .sort();

test("each outcome is published once, with who asked and what to do next", async () => {
  const world = await aWorld({ allow: [{ principals: ["role/dev"], clusters: { name: "*" }, access: ["view"] }] });
  const cluster = await world.createCluster("prod");
  const principal = await world.createRole("dev", { "lanyard/access/prod": "view admin" });
  await world.sweep();
  await world.untagRole("dev", "lanyard/access/prod");
  await world.settle();

  expect(requestEvents(world)).toEqual([
    "Request Denied admin",
    "Request Granted view",
    "Request Revoked view",
    "Request Withdrawn admin",
  ]);
  expect(world.events("Request Denied")).toMatchObject([
    {
      source: "lanyard",
      resources: [cluster],
      detail: {
        version: 1,
        cluster,
        principal,
        kind: "access",
        reason: "NotAllowed",
        message: expect.stringContaining('access: ["admin"]'),
        next: expect.stringContaining("allow rule"),
        requestedBy: "arn:aws:iam::111122223333:root",
      },
    },
  ]);
  expect(["Granted", "Denied", "Revoked"].map((name) => world.metric(name))).toEqual([[1], [1], [1]]);
});

test("a removal that takes more than one pass is never announced as a grant", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.settle();
  const before = world.events().length;
  await world.untagRole("api", "lanyard/pod/prod");
  await world.settle();

  const types = world.events().map((event) => event["detail-type"]);
  expect(types.slice(before).filter((type) => type.startsWith("Request"))).toEqual([
    "Request Revoking",
    "Request Revoked",
  ]);
});

test.each([
  [
    "refuses an entry within a successful answer",
    ({ sandbox }) => {
      const codes = ["ThrottlingException", undefined, "InternalFailure"];
      sandbox.buses.refuseEntry = () => codes.shift();
    },
  ],
  ["fails outright", ({ sandbox }) => sandbox.fail("PutEvents", { times: 3 })],
])("when EventBridge %s, the grant stands and every event is sent later, once", async (_how, breakIt) => {
  const world = await aWorld();
  await world.createCluster("prod");
  breakIt(world);
  await world.createRole("dev", { "lanyard/access/prod": "view edit:web" });
  await world.drain();
  expect(world.levelOf("prod", "dev")).toBe("view");
  expect(requestEvents(world).length).toBeLessThan(2);

  await world.settle();
  expect(requestEvents(world)).toEqual(["Request Granted edit:web", "Request Granted view"]);
  expect(await unpublishedEvents(world)).toEqual([]);
});
