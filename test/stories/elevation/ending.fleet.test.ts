import { expect, test } from "vitest";
import { ELEVATION_RULE, elevate, elevationBindings, elevationSeenBy, runAs } from "../../support/elevation.ts";
import { aWorldWithElevation } from "../../support/elevation-world.ts";
import { loseTable } from "../../support/table.ts";
import { everyCluster, HOUR, skipAhead } from "../../support/world.ts";

test("the holder cannot keep it by editing its binding, and what they bound is reported", async () => {
  const { world, level, ana, lee } = await aWorldWithElevation();
  const { objects } = world.cluster("prod");
  const id = await elevate(world, ana, lee);
  const [{ metadata, ...binding }] = elevationBindings(world, "prod");
  const edited = { ...metadata, labels: {}, annotations: {}, finalizers: ["example.com/keep"] };
  objects.put("rolebindings", { ...binding, metadata: edited });
  const view = { ...binding, roleRef: { ...binding.roleRef, name: "view" } };
  objects.put("rolebindings", {
    ...view,
    metadata: { namespace: "web", name: "mine", annotations: metadata.annotations },
  });
  objects.put("rolebindings", {
    ...view,
    subjects: [{ kind: "User", name: "kim" }],
    metadata: { namespace: "web", name: "kims" },
  });

  await runAs(world, ana, `elevations end ${id} --wait`);
  expect(objects.list("rolebindings").map((one) => one.metadata.name)).toEqual(["mine", "kims"]);
  expect(level(ana)).not.toBe("admin");
  await world.sweep();
  expect(await world.findings()).toMatchObject([
    { reason: "BindingLeftBehind", resource: "web/mine", message: expect.stringContaining("ana@example.com") },
  ]);
  objects.delete("rolebindings", "web", "mine");
  await world.sweep();
  expect(await world.findings()).toEqual([]);
});

test("the holder cannot keep it with a finalizer and one edit after another", async () => {
  const { world, level, ana, lee } = await aWorldWithElevation();
  const id = await elevate(world, ana, lee);
  world.sandbox.intercept((_call, proceed) => {
    for (const { metadata, ...binding } of elevationBindings(world, "prod")) {
      const edited = { ...metadata, finalizers: ["example.com/keep"] };
      world.cluster("prod").objects.put("rolebindings", { ...binding, metadata: edited });
    }
    return proceed();
  });
  await runAs(world, lee, `elevations end ${id}`);
  await world.drain();
  expect([elevationBindings(world, "prod"), level(ana)]).toEqual([[], undefined]);
});

test("it is not shown as ended while its binding cannot be removed", async () => {
  const grants = [{ principal: "sso:Developers", clusters: { name: "*" }, access: ["view"] }];
  const { world, level, ana, lee } = await aWorldWithElevation({ config: { grants } });
  const id = await elevate(world, ana, lee);
  world.cluster("prod").reachable = false;
  expect(await runAs(world, lee, `elevations end ${id} --wait --timeout 1m --json`)).toMatchObject({
    code: 1,
    json: { state: "granted", cause: "RevocationFailing", endedBy: "lee" },
  });
  expect(level(ana)).toBe("admin");

  world.cluster("prod").reachable = true;
  await world.sweep();
  expect([level(ana), (await elevationSeenBy(world, ana, id)).state]).toEqual(["view", "ended"]);
  expect(world.events("Elevation Ended")).toHaveLength(1);
});

test("it ends on time in observe mode, and while IAM cannot be read", async () => {
  const { world, file, level, ana, ben, lee } = await aWorldWithElevation();
  await elevate(world, ana, lee);
  const his = await elevate(world, ben, lee);
  await world.deploy({ ...file, ...everyCluster({ mode: "observe" }) });
  expect([level(ana), level(ben)]).toEqual(["admin", "admin"]);
  expect((await runAs(world, ana, "elevate prod view:web --for 1h --reason x")).stderr).toContain("observe mode");

  world.sandbox.fail("GetRole");
  await runAs(world, ben, `elevations end ${his} --wait`);
  expect([level(ana), level(ben)]).toEqual(["admin", undefined]);
  await skipAhead(world, HOUR);
  expect(elevationBindings(world, "prod")).toEqual([]);
  expect(world.sandbox.signIn(world.cluster("prod"), ana)).toBeUndefined();
});

test.each([
  ["its rule is narrowed", { elevation: [{ ...ELEVATION_RULE, access: ["edit:web"] }] }, "NoElevationRule"],
  ["its approver is no longer one", { elevation: [{ ...ELEVATION_RULE, approvers: ["sso:Security"] }] }, "NotApproved"],
  ["the section is removed", { elevation: undefined }, "NoElevationRule"],
])("it ends when %s, and is never held for approval", async (_name, change, cause) => {
  const { world, file, ana, lee } = await aWorldWithElevation({ config: { sweep: { maxRemovals: 0 } } });
  await elevate(world, ana, lee);
  await world.deploy({ ...file, ...change });
  await world.settle();
  expect(elevationBindings(world, "prod")).toEqual([]);
  expect(world.sandbox.signIn(world.cluster("prod"), ana)).toBeUndefined();
  expect(world.events("Elevation Ended")).toMatchObject([{ detail: { cause } }]);
  await world.deploy(file);
  expect(elevationBindings(world, "prod")).toEqual([]);
});

test("recover ends them all, with the table or without, and uninstall hands none over", async () => {
  const { world, level, ana, lee } = await aWorldWithElevation();
  const id = await elevate(world, ana, lee);
  expect((await world.cli("recover")).code).toBe(0);
  expect([level(ana), (await elevationSeenBy(world, ana, id)).state]).toEqual([undefined, "ended"]);

  await elevate(world, ana, lee);
  expect(level(ana)).toBe("admin");
  await loseTable(world);
  expect((await world.cli("recover")).code).toBe(0);
  expect(elevationBindings(world, "prod")).toEqual([]);
  await world.sweep();
  expect(world.sandbox.signIn(world.cluster("prod"), ana)).toBeUndefined();

  await elevate(world, ana, lee);
  expect(level(ana)).toBe("admin");
  await world.cli("uninstall --keep --force");
  expect(elevationBindings(world, "prod")).toEqual([]);
});
