import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { accessPolicyArn, makeAdmin } from "../../support/access.ts";
import { aPerson, setTrust } from "../../support/iam.ts";
import { reasonsIn } from "../../support/status.ts";
import { aWorld, everyCluster, HOUR, MINUTE, skipAhead, World } from "../../support/world.ts";

const clusterName = "prod";

describe("a change by hand is repaired by its own event, and recorded with before, after and who", () => {
  let world: World;
  let person;
  beforeAll(async () => {
    world = await World.start(everyCluster({ oidc: true, podIdentityAgent: true }));
    await world.createCluster("prod");
    person = await aPerson(world, "meddler");
    for (const role of ["deleted", "widened", "narrowed", "regrouped"])
      await world.createRole(role, { "lanyard/access/prod": "view" });
    for (const role of ["api", "worker", "cron"]) await world.createRole(role, { "lanyard/pod/prod": `web/${role}` });
    await world.settle();
  });
  afterAll(() => world.close());

  /** No time passes, so no sweep can have done it. */
  async function repairsOf(change) {
    const earlier = world.events("Drift Repaired").length;
    await change();
    await world.drain();
    const repairs = world.events("Drift Repaired").slice(earlier);
    return repairs.map(({ detail: { kind, before, after, by } }) => ({ kind, before, after, by }));
  }
  const entryOf = (role) => ({ clusterName, principalArn: world.roleArn(role) });
  const associationOf = async (serviceAccount) => {
    const { associations } = await world.eks.listPodIdentityAssociations({ clusterName });
    return {
      clusterName,
      associationId: associations.find((one) => one.serviceAccount === serviceAccount).associationId,
    };
  };
  const VIEW = { AmazonEKSViewPolicy: "cluster" };

  test("a deleted entry", async () => {
    expect(await repairsOf(() => person.eks.deleteAccessEntry(entryOf("deleted")))).toMatchObject([
      { kind: "entry", before: undefined, after: { policies: VIEW }, by: person.arn },
    ]);
    expect(world.levelOf("prod", "deleted")).toBe("view");
  });

  test("an added policy", async () => {
    const [repair] = await repairsOf(() => makeAdmin(person, "prod", world.roleArn("widened")));
    expect([repair.before.policies, repair.after.policies, repair.by]).toEqual([
      { ...VIEW, AmazonEKSClusterAdminPolicy: "cluster" },
      VIEW,
      person.arn,
    ]);
    expect(world.levelOf("prod", "widened")).toBe("view");
    const { history } = await world.json("history prod --principal widened");
    expect(history.at(-1)).toMatchObject({ type: "Drift Repaired", ...repair });
  });

  test("a removed policy", async () => {
    const change = () =>
      person.eks.disassociateAccessPolicy({ ...entryOf("narrowed"), policyArn: accessPolicyArn("View") });
    expect(await repairsOf(change)).toMatchObject([{ after: { policies: VIEW }, by: person.arn }]);
    expect(world.levelOf("prod", "narrowed")).toBe("view");
  });

  test("an added group", async () => {
    const change = () => person.eks.updateAccessEntry({ ...entryOf("regrouped"), kubernetesGroups: ["ops"] });
    expect(await repairsOf(change)).toMatchObject([
      { before: { groups: ["ops"] }, after: { groups: [] }, by: person.arn },
    ]);
    expect((await world.eks.describeAccessEntry(entryOf("regrouped"))).accessEntry.kubernetesGroups).toEqual([]);
  });

  test("a deleted association", async () => {
    const change = async () => person.eks.deletePodIdentityAssociation(await associationOf("api"));
    expect(await repairsOf(change)).toMatchObject([{ kind: "association", before: undefined, by: person.arn }]);
    expect(world.roleOfPod("prod", "web/api")).toBe(world.roleArn("api"));
  });

  test("an association that was given another role", async () => {
    const pods = { Service: "pods.eks.amazonaws.com" };
    const Statement = [{ Effect: "Allow", Principal: pods, Action: ["sts:AssumeRole", "sts:TagSession"] }];
    const roleArn = await world.createRole("powerful", {}, { Version: "2012-10-17", Statement });
    const change = async () => person.eks.updatePodIdentityAssociation({ ...(await associationOf("worker")), roleArn });
    expect(await repairsOf(change)).toMatchObject([
      { before: { role: roleArn }, after: { role: world.roleArn("worker") }, by: person.arn },
    ]);
    expect(world.roleOfPod("prod", "web/worker")).toBe(world.roleArn("worker"));
  });

  test("a trust statement that lost its conditions", async () => {
    const trust = await world.trustOf("cron");
    const opened = { ...trust, Statement: trust.Statement.map(({ Condition, ...statement }) => statement) };
    expect(await repairsOf(() => setTrust(person, "cron", ...opened.Statement))).toEqual([
      { kind: "trust-policy", before: opened, after: trust, by: person.arn },
    ]);
    expect(await world.trustOf("cron")).toEqual(trust);
  });

  test("a deleted OIDC provider", async () => {
    const [arn] = await world.providers();
    const change = () => person.iam.deleteOpenIDConnectProvider({ OpenIDConnectProviderArn: arn });
    expect(await repairsOf(change)).toMatchObject([{ kind: "provider", by: person.arn }]);
    expect(await world.providers()).toEqual([arn]);
  });

  test("a deleted agent", async () => {
    const agent = { clusterName, addonName: "eks-pod-identity-agent" };
    expect(await repairsOf(() => person.eks.deleteAddon(agent))).toMatchObject([{ kind: "addon", by: person.arn }]);
    await expect(world.eks.describeAddon(agent)).resolves.toBeDefined();
  });

  test("but an entry whose mark was taken off is reported at once, and left alone", async () => {
    const { accessEntryArn } = (await world.eks.describeAccessEntry(entryOf("narrowed"))).accessEntry;
    await person.eks.untagResource({ resourceArn: accessEntryArn, tagKeys: ["lanyard/owner"] });
    expect(await world.writesDuring(() => world.drain())).toEqual([]);
    expect(reasonsIn(await world.findings())).toContain("MarkMissing");
  });
});

describe("a fight with another tool", () => {
  async function afterThreeRepairs(tags, meddle, config = {}) {
    const world = await aWorld({ sweep: { every: "15m" }, ...config });
    await world.createCluster("prod");
    const rival = await aPerson(world, "terraform");
    const principalArn = await world.createRole("dev", tags);
    const original = await world.trustOf("dev");
    await world.settle();
    const strike = async () => {
      await meddle(rival, { entry: { clusterName, principalArn }, original });
      await world.advance(MINUTE);
    };
    for (let round = 0; round < 3; round++) await strike();
    expect(world.events("Drift Repaired")).toHaveLength(3);
    return { world, rival, strike, principalArn };
  }
  const deleteEntry = (rival, { entry }) => rival.eks.deleteAccessEntry(entry);

  test("is named and backed off from, and repairs resume an hour after the first", async () => {
    const { world, rival, strike } = await afterThreeRepairs({ "lanyard/access/prod": "view" }, deleteEntry);
    expect(await world.writesDuring(strike)).toEqual([]);
    expect(await world.writesDuring(() => world.sweep())).toEqual([]);
    expect(await world.answers()).toEqual(["dev view: pending Fight"]);
    expect(await world.findings()).toMatchObject([{ reason: "Fight", message: expect.stringContaining(rival.arn) }]);
    expect(world.events("Finding Raised").filter(({ detail }) => detail.reason === "Fight")).toHaveLength(1);

    await skipAhead(world, HOUR);
    expect(world.levelOf("prod", "dev")).toBe("view");
    expect(await world.findings()).toEqual([]);
  });

  test("never leaves access wider than was granted, and holds up no revocation", async () => {
    const widen = (rival, { entry }) => makeAdmin(rival, "prod", entry.principalArn);
    const { world, strike } = await afterThreeRepairs({ "lanyard/access/prod": "view" }, widen);
    await strike();
    await strike();
    expect(world.levelOf("prod", "dev")).toBe("view");
    expect(reasonsIn(await world.findings())).toEqual(["Fight"]);

    await world.untagRole("dev", "lanyard/access/prod");
    await world.drain();
    expect(world.levelOf("prod", "dev")).toBeUndefined();
    expect(await world.findings()).toEqual([]);
  });

  test("never keeps nodes out", async () => {
    const { world, strike, principalArn } = await afterThreeRepairs({ "lanyard/node/prod": "linux" }, deleteEntry);
    await strike();
    expect(await world.entriesOf("prod")).toContain(principalArn);
  });

  test("never leaves a user outside a declared group, which may hold a Deny", async () => {
    const world = await aWorld({ iam: { mode: "enforce", users: { ci: {} }, groups: { fenced: { users: ["ci"] } } } });
    const membership = { GroupName: "fenced", UserName: "ci" };
    for (let round = 0; round < 4; round++) {
      await world.iam.removeUserFromGroup(membership);
      await world.iam.deleteGroup({ GroupName: "fenced" });
      await world.drain();
    }
    expect((await world.iam.listGroupsForUser({ UserName: "ci" })).Groups).toHaveLength(1);
    expect(reasonsIn(await world.findings())).toEqual(["Fight"]);
  });

  test("over a trust policy is backed off from too", async () => {
    const revert = (rival, { original }) => setTrust(rival, "dev", ...original.Statement);
    const { world, rival, strike } = await afterThreeRepairs({ "lanyard/pod/prod": "web/api" }, revert);
    expect(await world.writesDuring(strike)).toEqual([]);
    expect(await world.findings()).toContainEqual(
      expect.objectContaining({ reason: "Fight", message: expect.stringContaining(rival.arn) }),
    );
    await world.sweep();
    expect(await world.answers()).toEqual(["dev web/api: pending Fight"]);

    await skipAhead(world, HOUR);
    expect(world.roleOfPod("prod", "web/api")).toBe(world.roleArn("dev"));
  });

  test("over aws-auth, which sends no events, is noticed by the sweeps", async () => {
    const world = await aWorld();
    await world.createCluster("old", { mode: "CONFIG_MAP" });
    await world.createRole("dev", { "lanyard/access/old": "view" });
    await world.settle();
    const levels = [];
    for (let round = 0; round < 4; round++) {
      world.editAwsAuth("old", { mapRoles: world.ownRow() });
      await world.sweep();
      levels.push(world.levelOf("old", "dev"));
    }
    expect(levels).toEqual(["view", "view", "view", undefined]);
    expect(reasonsIn(await world.findings())).toEqual(["Fight"]);
  });
});

test("access that Lanyard does not own is listed, left alone, and forgotten once it is gone", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "API_AND_CONFIG_MAP" });
  await world.createCluster("doomed");
  const arns = {};
  for (const name of ["by-entry", "by-row", "viewer", "gone-entry", "gone-row"])
    arns[name] = await world.createRole(name);
  await world.createRole("ours", { "lanyard/access/prod": "cluster-admin" });
  for (const name of ["by-entry", "viewer", "gone-entry"])
    await world.eks.createAccessEntry({ clusterName, principalArn: arns[name] });
  await makeAdmin(world, "prod", arns["by-entry"]);
  const row = (name, group) => `- { rolearn: "${arns[name]}", username: ${name}, groups: ["${group}"] }\n`;
  arns["look-alike"] = "arn:aws:iam::999999999999:role/lanyard-production-reconcile";
  const mapRoles = row("by-row", "system:masters") + row("look-alike", "system:masters") + row("gone-row", "ops");
  world.editAwsAuth("prod", { mapRoles });
  const issuerOf = async (name) => (await world.eks.describeCluster({ name })).cluster.identity.oidc.issuer;
  const [, orphan] = await Promise.all(
    [await issuerOf("prod"), await issuerOf("doomed"), "https://token.actions.githubusercontent.com"].map(
      async (Url) => (await world.iam.createOpenIDConnectProvider({ Url })).OpenIDConnectProviderArn,
    ),
  );
  await world.eks.deleteCluster({ name: "doomed" });
  for (const RoleName of ["gone-entry", "gone-row"]) await world.iam.deleteRole({ RoleName });
  await world.settle();

  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
  const listed = async () => (await world.findings()).map(({ reason, resource }) => [reason, resource]).sort();
  const expected = [
    ["OrphanProvider", orphan],
    ["PrincipalDeleted", arns["gone-entry"]],
    ["PrincipalDeleted", arns["gone-row"]],
    ["UnmanagedAdmin", arns["by-entry"]],
    ["UnmanagedAdmin", arns["by-row"]],
    ["UnmanagedAdmin", arns["look-alike"]],
  ];
  expect(await listed()).toEqual(expected);

  const mend = world.sandbox.fail(({ action }) => /^List(AccessEntries|OpenIDConnectProviders)$/.test(action));
  await world.sweep();
  expect(await listed(), "a failed read clears nothing").toEqual(expect.arrayContaining(expected));
  mend();

  await world.iam.deleteOpenIDConnectProvider({ OpenIDConnectProviderArn: orphan });
  for (const name of ["by-entry", "gone-entry"])
    await world.eks.deleteAccessEntry({ clusterName, principalArn: arns[name] });
  world.editAwsAuth("prod", { mapRoles: "" });
  await world.sweep();
  expect(await listed()).toEqual([]);
});
