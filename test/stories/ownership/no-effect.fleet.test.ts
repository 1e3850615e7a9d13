import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { ACCESS, addEntry, addRows, DUAL, identity, mapped, row } from "../../support/access.ts";
import { findingsOf } from "../../support/status.ts";
import { aWorld, everyCluster, MINUTE } from "../../support/world.ts";

const notesOfWho = async (world) =>
  (await world.json("who prod")).access.flatMap(({ principal, moot, note }) =>
    moot ? `${principal.split("/").at(-1)} ${note}` : [],
  );

const userRows = (world, rows) =>
  world.editAwsAuth("prod", {
    mapUsers: stringify(
      Object.entries(rows).map(([userarn, groups]) => ({ userarn, username: "someone", groups: [...groups] })),
    ),
  });

test("an entry that died with its role is no admin, is not imported, and is made again by adopt", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const arn = await world.createRole("team/batch");
  await addEntry(world, arn, "ClusterAdmin");
  await world.createRole("dev", { [ACCESS]: "view" });
  await world.settle();
  await world.advance(MINUTE);
  for (const RoleName of ["batch", "dev"]) await world.iam.deleteRole({ RoleName });
  await world.createRole("team/batch", { [ACCESS]: "view" });
  await world.createRole("dev");

  expect(await notesOfWho(world)).toEqual(
    ["dev", "batch"].map((name) => expect.stringMatching(`^${name} No effect: it was made for an earlier`)),
  );
  expect(parse((await world.cli("import --live prod")).stdout).grants ?? []).not.toContainEqual(
    expect.objectContaining({ principal: expect.stringContaining("batch") }),
  );
  await world.sweep();
  expect(await findingsOf(world)).toContain(`NoEffect ${arn}`);
  expect(await findingsOf(world)).not.toContain(`UnmanagedAdmin ${arn}`);

  expect(await world.cli("adopt prod")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Adopted access entry role/team/batch"),
  });
  expect(world.levelOf("prod", "batch")).toBe("view");
  expect([await world.answers(), await notesOfWho(world)]).toEqual([["batch view: granted InPlace"], []]);
});

test("findings, who, import and migrate agree with the authenticator on which rows give anything", async () => {
  const world = await aWorld(everyCluster({ backend: "aws-auth" }));
  await world.createCluster("prod", { mode: DUAL });
  for (const name of ["team/pathed", "session", "analyst", "astray", "entered"]) await world.createRole(name);
  await world.iam.createUser({ UserName: "ada", Path: "/people/" });
  await addEntry(world, world.roleArn("entered"));
  const ADMIN = ["system:masters"];
  const session = `arn:aws:sts::${world.account}:assumed-role/session/me`;
  const ada = `arn:aws:iam::${world.account}:user/ada`;
  world.editAwsAuth("prod", {
    mapRoles: `\uFEFF${row(world, "team/pathed", ADMIN)}- { rolearn: "${session}", groups: [system:masters] }\n${row(world, "analyst", ["readers"])}${row(world, "entered", ADMIN)}---\n`,
  });
  userRows(world, { [world.roleArn("analyst")]: ADMIN, [world.roleArn("astray")]: ADMIN, [ada]: ADMIN });
  const admins = () =>
    ["pathed", "session", "analyst", "astray", "entered"].filter(
      (name) => world.levelOf("prod", name) === "cluster-admin",
    );
  expect([admins(), identity(world, { user: "ada" })]).toEqual([["astray"], undefined]);

  await world.sweep();
  const mute = [...["team/pathed", "analyst", "entered"].map((name) => world.roleArn(name)), session, ada];
  expect((await findingsOf(world)).filter((one) => /^NoEffect|^UnmanagedAdmin.*role\/|^AwsAuth/.test(one))).toEqual(
    [...mute.map((arn) => `NoEffect ${arn}`), `UnmanagedAdmin ${world.roleArn("astray")}`].sort(),
  );
  expect((await notesOfWho(world)).map((note) => note.split(" ")[0]).sort()).toEqual([
    "ada",
    "analyst",
    "entered",
    "me",
    "pathed",
  ]);

  const { grants } = parse((await world.cli("import --live prod")).stdout);
  expect(
    grants
      .filter(({ principal }) => principal.includes("role/"))
      .map(({ principal, access }) => `${principal.split("/")[1]} ${access}`),
  ).toEqual(["analyst group:readers", expect.stringMatching(/^astray (group:system:masters|cluster-admin)$/)]);

  const { code, stdout, stderr } = await world.cli("migrate access-entries prod --apply");
  expect(code, stdout + stderr).toBe(0);
  expect([admins(), identity(world, "analyst").groups]).toEqual([["astray"], ["readers"]]);
  expect(parse(world.awsAuth("prod").mapUsers).map(({ userarn }) => userarn)).toEqual([ada]);
});

test("adopt leaves one row for a principal, so that nothing comes into force when its grant ends", async () => {
  const world = await aWorld({
    allow: [{ principals: ["role/*"], clusters: { name: "*" }, access: ["group:oncall"] }],
  });
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  const names = ["pager", "astray", "demoted"];
  const rowOf = (name, groups = ["oncall"]) =>
    row(world, name, groups, `arn:aws:sts::${world.account}:assumed-role/${name}/{{SessionName}}`);
  addRows(world, rowOf("pager"), rowOf("pager"), rowOf("demoted", ["system:masters"]), rowOf("demoted"));
  world.editAwsAuth("prod", { mapUsers: rowOf("astray").replace("rolearn", "userarn") });
  await world.settle();
  // No pass sees these requests before the command does.
  for (const name of names) await world.createRole(name, { [ACCESS]: "group:oncall" });
  world.loseEvents();

  const { code, stdout } = await world.cli("adopt prod");
  expect([code, stdout.match(/^Adopted .*/gm).length]).toEqual([1, 2]);
  expect(stdout).toMatch(/^Left the access of role\/demoted: .*\[system:masters\]; .*\[oncall\].*--force/m);
  expect((await world.cli("adopt prod --force")).code).toBe(0);
  expect(mapped(world).sort()).toEqual(names.toSorted());
  expect(names.map((name) => identity(world, name).groups)).toEqual(names.map(() => ["oncall"]));

  for (const name of names) await world.untagRole(name, ACCESS);
  await world.settle();
  expect(names.map((name) => identity(world, name))).toEqual([undefined, undefined, undefined]);
});
