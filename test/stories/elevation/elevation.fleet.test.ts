import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  ELEVATION_RULE,
  elevate,
  elevationBindings,
  elevationSeenBy,
  permissionSet,
  runAs,
} from "../../support/elevation.ts";
import { aWorldWithElevation } from "../../support/elevation-world.ts";
import { claimsIn } from "../../support/table.ts";
import { aWorld, HOUR, MINUTE, skipAhead } from "../../support/world.ts";

const states = (world) => world.events().flatMap((event) => /^Elevation (.*)/.exec(event["detail-type"])?.[1] ?? []);

test.each(["API", "CONFIG_MAP"])("in %s mode one person gets what was approved, for the hour", async (mode) => {
  const { world, level, developers, ana, ben, lee } = await aWorldWithElevation({ mode });
  const asked = await runAs(world, ana, "elevate prod admin:web --for 1h --reason INC-4711 --json");
  const { id } = asked.json;
  expect(asked.json).toMatchObject({ version: 1, state: "pending", person: "ana@example.com" });
  expect(asked.stderr).toContain(`lanyard elevations approve ${id}`);
  await world.advance(10 * MINUTE);
  expect(world.sandbox.signIn(world.cluster("prod"), ana)).toBeUndefined();

  const declined = await runAs(world, lee, `elevations approve ${id}`, { ask: async () => "" });
  expect(declined).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/ana@example.com.*admin:web.*prod.*1h.*INC-4711/s),
  });
  expect(
    (await runAs(world, lee, ["elevations", "approve", ` ${id.toUpperCase()}`], { ask: async () => "y" })).code,
  ).toBe(0);
  await world.drain();
  const until = world.in(HOUR);
  expect([level(ana), level(ana, "api"), level(ben)]).toEqual(["admin", undefined, undefined]);
  const shown = { id, state: "granted", person: "ana@example.com", reason: "INC-4711", approver: "lee", until };
  expect((await runAs(world, lee, "elevations list --json")).json.elevations).toMatchObject([shown]);
  expect((await runAs(world, ben, "elevations list --json")).json.elevations).toEqual([]);
  expect(world.events("Elevation Granted")).toMatchObject([{ detail: shown }]);

  const { access } = await world.json("who prod");
  const theirs = access.filter(({ principal }) => principal.includes("Developers"));
  expect(theirs.toSorted((a, b) => a.word.localeCompare(b.word))).toMatchObject([
    { word: "admin:web", via: "elevation", person: "ana@example.com", reason: "INC-4711", approver: "lee", until },
    { word: "sign-in", owner: "lanyard" },
  ]);
  for (const command of ["who prod", "who prod --at now", "explain sso:Developers prod", "history prod"])
    expect((await world.cli(command)).stdout, command).toMatch(/^(?=.*ana@example.com)(?=.*INC-4711)(?=.*lee)/m);
  await world.cli("report --out report.html");
  const [, page] = /id="data">(.*?)<\/script>/.exec(readFileSync(join(world.directory, "report.html"), "utf8"));
  expect(JSON.parse(page).access.filter(({ word }) => word === "admin:web")).toMatchObject([
    { requestedBy: "ana@example.com", note: 'For ana@example.com alone, approved by lee: "INC-4711"', until },
  ]);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
  expect((await world.cli("plan")).code).toBe(0);

  await skipAhead(world, Date.parse(until) - world.now - MINUTE);
  expect(level(ana)).toBe("admin");
  await world.advance(20_000);
  expect(elevationBindings(world, "prod")).toEqual([]);
  expect(world.sandbox.signIn(world.cluster("prod"), ana)).toBeUndefined();
  expect(states(world)).toEqual(["Pending", "Granted", "Expired"]);
  expect(
    (await claimsIn(world)).filter((claim) => claim.toLowerCase().includes(developers.role.toLowerCase())),
  ).toEqual([]);
  expect([await world.answers(), await world.findings()]).toEqual([[], []]);
});

test("a request can be denied, withdrawn or ended, and lapses when nobody answers", async () => {
  const grants = [{ principal: "sso:Developers", clusters: { name: "*" }, access: ["view"] }];
  const { world, level, ana, ben, lee } = await aWorldWithElevation({ config: { grants } });
  const [denied, withdrawn, lapsed] = [await elevate(world, ana), await elevate(world, ana), await elevate(world, ana)];
  expect((await runAs(world, lee, `elevations deny ${denied} --json`)).json).toMatchObject({
    state: "denied",
    deniedBy: "lee",
  });
  expect((await runAs(world, ana, `elevations end ${withdrawn} --json`)).json.state).toBe("ended");

  const [hers, his] = [await elevate(world, ana, lee), await elevate(world, ben, lee, "prod edit:web --for 2h")];
  expect([level(ana), level(ben)]).toEqual(["admin", "edit"]);
  expect((await runAs(world, ben, `elevations end ${hers}`)).code).toBe(1);
  expect((await runAs(world, lee, `elevations end ${hers} --wait --json`)).json).toMatchObject({
    state: "ended",
    endedBy: "lee",
  });
  expect([level(ana), level(ben)]).toEqual(["view", "edit"]);

  await skipAhead(world, HOUR);
  expect(world.events("Elevation Expired")).toMatchObject([{ detail: { id: lapsed } }]);
  for (const id of [denied, withdrawn, lapsed, hers])
    expect((await runAs(world, lee, `elevations approve ${id}`)).stderr).toMatch(/is (denied|ended|expired) already/);

  const revoked = await world.json("revoke ben --everywhere --wait");
  expect(revoked).toMatchObject({ revoked: true, elevations: [{ id: his }] });
  expect([level(ana), level(ben)]).toEqual(["view", "view"]);
});

test("a refusal says why, and what may be asked for", async () => {
  const { world, ana, lee } = await aWorldWithElevation();
  const refusal = async (who, what, reason = "x") => {
    const { code, stderr } = await runAs(world, who, ["elevate", ...what.split(" "), "--reason", reason]);
    return code === 1 && stderr;
  };
  for (const what of [
    "prod admin --for 1h",
    "prod admin:api --for 1h",
    "prod view:web --for 3h",
    "Prod view:web --for 1h",
  ])
    expect(await refusal(ana, what), what).toContain("admin:web, edit:api for up to 2h");
  expect(await refusal(lee, "prod view:web --for 1h")).toContain("None names it on any other");
  expect(await refusal(ana, "prod group:ops --for 1h")).toContain("cannot be given to one person");
  expect(await refusal(ana, "prod view:web --for 1h", " ")).toContain("Give a reason");
  expect(await refusal(ana, "prod view:web --for 1h", "x".repeat(501))).toContain("at most 500 characters");

  const burst = await Promise.all(Array.from({ length: 7 }, () => refusal(ana, "prod view:web --for 1h")));
  expect(burst.filter(Boolean)).toEqual(Array(2).fill(expect.stringContaining("5 open requests")));
});

test("the username comes from the role's real mapping, and one that is shared is refused", async () => {
  const { world, level, developers, leads, ana, ben, lee } = await aWorldWithElevation({ mode: "API_AND_CONFIG_MAP" });
  await world.createRole("ci");
  const row = (role, username) => `- { rolearn: "${world.roleArn(role)}", username: "${username}" }\n`;
  async function outcomeWith(mapRoles) {
    world.editAwsAuth("prod", { mapRoles });
    const id = await elevate(world, ana, lee);
    await world.settle();
    return elevationSeenBy(world, ana, id);
  }
  const raw = "sso:{{SessionNameRaw}}";
  expect(await outcomeWith(row(developers.role, "developer"))).toMatchObject({
    state: "denied",
    cause: "NoPersonalUsername",
  });
  expect((await outcomeWith(row(developers.role, raw) + row("ci", raw))).message).toContain(
    "role/ci can also sign in as",
  );
  expect(elevationBindings(world, "prod")).toEqual([]);

  const rows = row(developers.role, raw) + row(leads.role, raw);
  expect(await outcomeWith(rows)).toMatchObject({ state: "granted", username: "sso:ana@example.com" });
  expect([level(ana), level(ben), world.awsAuth("prod").mapRoles]).toEqual(["admin", undefined, rows]);
  expect(await world.entriesOf("prod")).not.toContain(developers.arn);

  world.editAwsAuth("prod", { mapRoles: row(developers.role, "developer") });
  await world.sweep();
  expect(elevationBindings(world, "prod")).toEqual([]);
});

test("where no binding can be made it is refused, and the role gets nothing instead", async () => {
  const elevation = [{ ...ELEVATION_RULE, access: ["admin"], approvers: "none" }];
  const { world, file, developers, ana } = await aWorldWithElevation({ config: { elevation } });
  const ask = (word) => runAs(world, ana, `elevate prod ${word} --for 1h --reason x --wait --json`);
  expect(await ask("admin:missing")).toMatchObject({ code: 1, json: { state: "denied", cause: "NamespaceMissing" } });
  world.cluster("prod").close();
  expect(await ask("admin:web")).toMatchObject({ code: 1, json: { state: "denied", cause: "KubernetesUnreachable" } });
  await world.deploy({ ...file, clusters: [{ match: { name: "*" }, mode: "enforce", kubernetesApi: false }] });
  expect((await ask("admin:web")).stderr).toContain("kubernetesApi is false");
  expect(await world.entriesOf("prod")).not.toContain(developers.arn);
});

test("people in another enrolled account can ask, and IAM users approve each other", async () => {
  const [member, stranger] = ["444455556666", "777788889999"];
  const file = {
    accounts: [{ id: member }],
    elevation: [
      { ...ELEVATION_RULE, who: [`${member}:sso:Developers`], approvers: "none" },
      {
        each: { team: ["api"] },
        ...ELEVATION_RULE,
        who: ["group/{team}"],
        access: ["edit:{team}"],
        approvers: ["group/{team}"],
      },
    ],
  };
  const world = await aWorld(file, { deployed: false });
  const [ana, eve] = [member, stranger].map((account) => permissionSet(world, "Developers", account)("ana"));
  const PolicyDocument = (await world.cli("init requester")).stdout;
  await world.iam.createGroup({ GroupName: "api" });
  await world.iam.putGroupPolicy({ GroupName: "api", PolicyName: "elevate", PolicyDocument });
  for (const UserName of ["kim", "raj"]) {
    await world.iam.createUser({ UserName });
    await world.iam.addUserToGroup({ UserName, GroupName: "api" });
  }
  await world.deploy(file);
  await world.createCluster("prod", { namespaces: ["web", "api"] });
  const level = (who, namespace) => world.sandbox.levelOf(world.cluster("prod"), who, namespace);

  const command = `elevate prod admin:web --for 1h --reason x --wait --account ${world.account}`;
  expect((await runAs(world, eve, command)).stderr).toContain("You may not invoke");
  expect((await runAs(world, ana, command)).code).toBe(0);
  expect([level(ana, "web"), level(eve, "web")]).toEqual(["admin", undefined]);

  const [kim, raj] = [{ user: "kim" }, { user: "raj" }];
  const id = await elevate(world, kim, kim, "prod edit:api --for 1h");
  expect(level(kim, "api")).toBeUndefined();
  await runAs(world, raj, `elevations approve ${id}`);
  await world.drain();
  expect([level(kim, "api"), level(raj, "api")]).toEqual(["edit", undefined]);
  await world.iam.removeUserFromGroup({ UserName: "kim", GroupName: "api" });
  await world.settle();
  expect(level(kim, "api")).toBeUndefined();
});
