import { expect, test } from "vitest";
import { addEntry } from "../../support/access.ts";
import { tagsOn } from "../../support/iam.ts";
import { aWorld, everyCluster, HOUR } from "../../support/world.ts";

const ON_CALL = {
  allow: [
    { principals: ["role/sre/*"], clusters: { name: "*" }, access: ["view"] },
    { principals: ["role/sre/*"], clusters: { name: "*" }, access: ["cluster-admin"], maxDuration: "8h" },
  ],
};

test("one command gives admin for two hours, and lasting access outlives it", async () => {
  const world = await aWorld(ON_CALL);
  await world.createCluster("prod");
  await world.createRole("sre/oncall", { "lanyard/access/prod": "view" });
  await world.drain();

  const open = await world.cli("grant oncall prod cluster-admin");
  expect(open).toMatchObject({ code: 1, stderr: expect.stringContaining("No tag was written. Add --for or --until.") });
  expect((await world.cli("grant oncall prod cluster-admin --for 9h")).stderr).toContain("(TooLong)");
  expect(await tagsOn(world, "oncall")).toEqual({ "lanyard/access/prod": "view" });
  expect((await world.cli("explain oncall prod")).stdout).toMatch(
    /^prod: view\n.*The rules allow view, cluster-admin \(for up to 8h\)/s,
  );

  const session = "arn:aws:sts::111122223333:assumed-role/oncall/ana";
  const until = world.in(2 * HOUR).replace(/\.\d+/, "");
  const granted = await world.cli([
    "grant",
    session,
    "prod",
    "Cluster-Admin,cluster-admin",
    "--for",
    "2 Hours",
    "--wait",
  ]);
  expect(granted.code).toBe(0);
  expect(granted.stdout).toContain(`role/sre/oncall cluster-admin on prod: granted until ${until}`);
  expect(world.levelOf("prod", "oncall")).toBe("cluster-admin");

  expect(granted.stderr).toBe("");
  expect((await world.cli("grant oncall prod cluster-admin --for 10m")).stderr).toContain(
    `role/sre/oncall also has cluster-admin until ${until}`,
  );

  await world.advance(2 * HOUR);
  expect(world.levelOf("prod", "oncall")).toBe("view");
  await world.cli("grant sre/oncall prod cluster-admin --for 1h");
  expect(Object.keys(await tagsOn(world, "oncall"))).toHaveLength(2);
});

test("grant adds to a tag, and leaves alone one that is for another cluster, unreadable or full", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const full = Array.from({ length: 4 }, (_, index) => `view:${String(index).repeat(57)}`).join(" ");
  const before = {
    "lanyard/access/Prod": "admin",
    "lanyard/access.2/prod": "vieww",
    "lanyard/access.3/prod": full,
    "lanyard/access.4/prod": "view",
  };
  await world.createRole("dev", before);

  expect((await world.cli("grant dev prod edit:web")).code).toBe(0);
  expect(await tagsOn(world, "dev")).toEqual({ ...before, "lanyard/access.4/prod": "view edit:web" });
});

test("a permission set is granted and revoked on the cluster, by its name or by its role's", async () => {
  const world = await aWorld();
  const role = "AWSReservedSSO_Developers_0123456789abcdef";
  await world.createRole(`aws-reserved/sso.amazonaws.com/${role}`);
  await world.createCluster("prod");
  await world.drain();

  expect((await world.cli("grant sso:Developer prod view")).stderr).toContain("Did you mean sso:Developers?");
  const { retagged } = await world.json("grant sso:Developers prod view --wait");
  expect(retagged).toEqual([{ on: world.clusterArn("prod"), tags: { "lanyard/grant/sso:Developers": "view" } }]);
  expect(world.levelOf("prod", role)).toBe("view");
  expect((await world.cli("who prod")).stdout).toMatch(/^sso:Developers +view +entry +cluster tag lanyard\/grant/m);

  expect(await world.json(`revoke ${role} prod --wait`)).toMatchObject({
    revoked: true,
    retagged: [{ tags: { "lanyard/grant/sso:Developers": null } }],
  });
  expect(world.levelOf("prod", role)).toBeUndefined();
});

test("across the fleet, a permission set means its role in every account, and tags that may not be written are spelt out", async () => {
  const world = await aWorld({
    accounts: [{ id: "444455556666" }],
    allow: [{ principals: ["sso:Developers", "role/ops"], clusters: { name: "*" }, access: ["view"] }],
  });
  const member = world.as({ account: "444455556666" });
  const role = "AWSReservedSSO_Developers_0123456789abcdef";
  const tags = { "lanyard/grant/sso:Developers": "view" };
  for (const admin of [world, member]) {
    await admin.createRole(`aws-reserved/sso.amazonaws.com/${role}`);
    await world.createCluster("prod", { admin, tags });
  }
  await world.sweep();
  const levels = () => [world, member].map((admin) => admin.levelOf("prod", role));
  expect(levels()).toEqual(["view", "view"]);
  expect((await world.cli("explain sso:Developers")).stdout).toContain("444455556666:prod: view\n");

  const resource = `--region us-east-1 --resource-arn ${member.clusterArn("prod")}`;
  const revoking = await world.cli("revoke sso:Developers --everywhere --wait");
  expect(revoking.code).toBe(1);
  expect(revoking.stderr).toContain(`aws eks untag-resource ${resource} --tag-keys '["lanyard/grant/sso:Developers"]'`);
  expect(levels()).toEqual([undefined, "view"]);

  await member.createRole("ops");
  expect((await world.cli("grant ops 444455556666:prod view")).stderr).toContain(
    `account 444455556666 that may change its tags, run: aws iam tag-role --role-name=ops --tags '[{"Key":"lanyard/access/prod","Value":"view"}]'\n`,
  );
});

test("revoke takes exactly what was named, and fails while anything else still gives it", async () => {
  const world = await aWorld(everyCluster({ oidc: true, createServiceAccounts: true }));
  await world.createCluster("prod", { namespaces: ["web"] });
  await world.createRole("dev", { "lanyard/access/prod": "view edit:web+api admin:db" });
  await world.createRole("api", { "lanyard/pod/prod": "web/api", "lanyard/irsa/prod": "web/api" });
  await world.settle();

  const edit = await world.cli("revoke dev prod edit --wait");
  expect(await tagsOn(world, "dev")).toEqual({ "lanyard/access/prod": "view admin:db" });
  expect(world.levelOf("prod", "dev", "web")).toBe("view");
  expect(edit).toMatchObject({ code: 1, stdout: expect.stringContaining("role/dev keeps admin:db on prod, by tag") });
  expect(await world.cli("revoke dev prod view:web")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /^No tag was changed.\nrole\/dev keeps view on prod, by tag lanyard\/access\/prod.\nNext: Revoke that word too/,
    ),
  });
  expect((await world.cli(["revoke", "dev", "prod", ""])).stderr).toContain("The words are empty.");

  await world.cli("revoke api prod irsa:web/api");
  expect(await tagsOn(world, "api")).toEqual({ "lanyard/pod/prod": "web/api" });
});

test("one command takes a role's access everywhere, and names what someone else gave it", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createCluster("dev", { tags: { env: "dev" }, mode: "CONFIG_MAP" });
  await world.createCluster("lab");
  const arn = await world.createRole("leaked", {
    "lanyard/access/prod": "admin",
    "lanyard/access/env=dev": "edit",
    "lanyard/access/tomorrow": "admin",
    "lanyard/access/deleted": "admin",
  });
  await addEntry(world, arn, "View", { clusterName: "lab" });
  await world.drain();
  expect((await world.cli("explain leaked")).stdout).toContain("lab: view\n  role/leaked view: by an access entry");

  const shared = await world.cli("revoke leaked dev");
  expect(shared).toMatchObject({ code: 1, stdout: expect.stringContaining("by tag lanyard/access/env=dev") });
  expect(await world.cli("revoke leaked env=dev --wait")).toMatchObject({
    code: 0,
    stdout: "Untagged role/leaked: lanyard/access/env=dev\nRevoked.\n",
    stderr: expect.stringContaining("A token in use may work for several minutes more"),
  });
  expect([world.levelOf("prod", "leaked"), world.levelOf("dev", "leaked")]).toEqual(["admin", undefined]);
  expect((await world.cli("revoke leaked deleted")).stdout).toBe("Untagged role/leaked: lanyard/access/deleted\n");

  const { code, stdout } = await world.cli("revoke leaked --everywhere --wait");
  expect(await tagsOn(world, "leaked")).toEqual({});
  expect([world.levelOf("prod", "leaked"), world.levelOf("dev", "leaked")]).toEqual([undefined, undefined]);
  expect(code).toBe(1);
  expect(stdout).toContain("role/leaked keeps view on lab, by an access entry that Lanyard did not grant.");
  expect(stdout).not.toContain("Revoked.");

  // A cluster that no sweep has seen would grant at the next one.
  world.loseEvents();
  await world.startCluster("new", "API", { "lanyard/grant/role/leaked": "admin" });
  expect((await world.cli("revoke leaked --everywhere")).stderr).toContain(
    "It is CREATING, and still has lanyard/grant/role/leaked.",
  );
  await world.advance(2000);
  expect((await world.cli("revoke leaked --everywhere")).stdout).toContain("Untagged new: lanyard/grant/role/leaked");
});

test("nothing is called granted or revoked that is not", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { tags: { "lanyard/grant/role/gone": "view" } });
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  expect((await world.cli("revoke gone prod")).stdout).toContain("Untagged prod: lanyard/grant/role/gone");
  await world.settle();

  world.loseEvents();
  const granting = await world.cli("grant dev prod edit --wait --timeout 2s");
  expect(granting).toMatchObject({ code: 1, stderr: expect.stringContaining("It is not granted after 2s.") });
  expect((await world.cli("explain dev prod")).stdout).toContain("role/dev edit: pending (Planned)");

  const revoking = await world.cli("revoke dev prod --wait --timeout 2s");
  expect(revoking).toMatchObject({ code: 1, stderr: expect.stringContaining("still there after 2s") });
  expect((await world.cli("explain dev prod")).stdout).toContain("role/dev view: granted (RemovalPending)");

  await world.deploy(everyCluster({ mode: "observe" }));
  const observed = await world.cli("revoke dev prod --wait");
  expect(observed).toMatchObject({ code: 1, stderr: expect.stringContaining("prod is not in enforce mode") });
  expect(world.levelOf("prod", "dev")).toBe("view");
});
