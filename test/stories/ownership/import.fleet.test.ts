import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { aWorld, everyCluster, HOUR } from "../../support/world.ts";

const sample = (name) =>
  readFileSync(new URL(`../../../packages/core/test/samples/${name}.yaml`, import.meta.url), "utf8");
const accessPolicy = (name) => `arn:aws:eks::aws:cluster-access-policy/${name}`;
const policyOf = (...Statement) => ({ Version: "2012-10-17", Statement });
const POD_TRUST = policyOf({
  Effect: "Allow",
  Principal: { Service: "pods.eks.amazonaws.com" },
  Action: ["sts:AssumeRole", "sts:TagSession"],
});

/** An account where Lanyard has never run. */
async function anAccount(mode) {
  const world = await aWorld({}, { deployed: false });
  await world.createCluster("prod", { mode, namespaces: ["web"], mapped: false });
  return world;
}

async function succeeds(world, command) {
  const result = await world.cli(command);
  expect(result, `${command}\n${result.stdout}${result.stderr}`).toMatchObject({ code: 0 });
  return result;
}

/** Imports, and turns the result to enforce as its header says. */
async function importAs(world, command) {
  const { stdout, stderr } = await succeeds(world, command);
  const unhurried = "limits: { callsPerSecond: { iam: 100000, eks: 100000 } }\n";
  world.write("lanyard.yaml", stdout.replaceAll("mode: observe", "mode: enforce") + unhurried);
  return { file: parse(stdout), stderr };
}

/** Every distinct answer that `look` gives at first, and after each call that the commands make. */
async function seenDuring(world, look, ...commands) {
  const seen = new Set();
  const note = () => void seen.add(JSON.stringify(look()));
  const stop = world.sandbox.intercept((_, proceed) => proceed().finally(note));
  note();
  for (const command of commands) await succeeds(world, command);
  stop();
  return [...seen].map((text) => JSON.parse(text));
}

async function withProvider(world) {
  const Url = world.cluster("prod").shown.identity.oidc.issuer;
  const made = await world.iam.createOpenIDConnectProvider({ Url, ClientIDList: ["sts.amazonaws.com"] });
  const [provider, issuer] = [made.OpenIDConnectProviderArn, Url.replace("https://", "")];
  const trusting = (name) => ({
    Effect: "Allow",
    Principal: { Federated: provider },
    Action: "sts:AssumeRoleWithWebIdentity",
    Condition: {
      StringEquals: { [`${issuer}:aud`]: "sts.amazonaws.com", [`${issuer}:sub`]: `system:serviceaccount:web:${name}` },
    },
  });
  return { provider, trusting };
}

function annotate(world, name, role) {
  const annotations = { "eks.amazonaws.com/role-arn": role };
  world.cluster("prod").objects.put("serviceaccounts", { metadata: { name, namespace: "web", annotations } });
}

async function addEntry(world, principalArn, policy, namespaces?) {
  const entry = { clusterName: "prod", principalArn };
  await world.eks.createAccessEntry(entry);
  const accessScope = namespaces ? { type: "namespace", namespaces } : { type: "cluster" };
  await world.eks.associateAccessPolicy({ ...entry, policyArn: accessPolicy(policy), accessScope });
}

test("a saved aws-auth is imported, adopted, kept and released, and no one's sign-in ever changes", async () => {
  const world = await anAccount("CONFIG_MAP");
  for (const name of ["workers", "sre", "teams/payments"]) await world.createRole(name);
  await world.iam.createUser({ UserName: "auditor" });
  world.editAwsAuth("prod", parse(sample("aws-auth")).data);
  world.write("aws-auth.yaml", sample("aws-auth"));
  await importAs(world, "import aws-auth.yaml --cluster prod");

  const signIns = () =>
    [{ role: "sre" }, { role: "workers" }, { role: "payments" }, { user: "auditor" }].map((who) =>
      world.sandbox.signIn(world.cluster("prod"), { account: world.account, ...who }),
    );
  const before = JSON.parse(JSON.stringify(signIns()));
  expect(before.map(Boolean)).toEqual([true, true, false, true]);
  expect(await seenDuring(world, signIns, "sync", "adopt prod", "sync", "plan")).toEqual([before]);
  expect(await world.answers()).toEqual([
    "auditor group:auditors: granted InPlace",
    "sre group:system:masters: granted InPlace",
    "workers linux: granted InPlace",
  ]);
  expect(await seenDuring(world, signIns, "release prod", "sync")).toEqual([before]);
  expect(await world.answers()).toContain("sre group:system:masters: conflict NotOwned");
});

test("a live cluster is imported and adopted, and what gave nothing still gives nothing", async () => {
  const world = await anAccount("API");
  const { trusting } = await withProvider(world);
  await addEntry(world, await world.createRole("teams/dev"), "AmazonEKSEditPolicy", ["web"]);
  await addEntry(world, await world.createRole("gone"), "AmazonEKSClusterAdminPolicy");
  await world.iam.deleteRole({ RoleName: "gone" });
  const roleArn = await world.createRole("api", {}, POD_TRUST);
  await world.eks.createAddon({ clusterName: "prod", addonName: "eks-pod-identity-agent" });
  await world.eks.createPodIdentityAssociation({
    clusterName: "prod",
    namespace: "web",
    serviceAccount: "api",
    roleArn,
  });
  annotate(world, "mailer", await world.createRole("mailer", {}, policyOf(trusting("mailer"))));
  annotate(world, "intruder", world.roleArn("mailer"));
  await world.settle();

  // As `> lanyard.yaml` leaves it before the command starts.
  world.write("lanyard.yaml", "");
  const start = world.sandbox.calls.length;
  const { file, stderr } = await importAs(world, "import --live prod");
  expect(world.sandbox.calls.slice(start).filter(({ write }) => write)).toEqual([]);
  expect(file.clusters).toEqual([
    { match: { name: "prod", region: "us-east-1", account: world.account }, mode: "observe" },
  ]);
  expect(stderr).toContain(`IAM has no ${world.roleArn("gone")}`);

  const access = () => [
    world.levelOf("prod", "dev", "web"),
    world.levelOf("prod", "dev"),
    ...["api", "mailer", "intruder"].map((name) => world.roleOfPod("prod", `web/${name}`)),
  ];
  expect(await seenDuring(world, access, "sync", "adopt prod", "sync")).toEqual([
    ["edit", null, roleArn, world.roleArn("mailer"), null],
  ]);
  expect(await world.answers()).toEqual([
    "api web/api: granted InPlace",
    "dev edit:web: granted InPlace",
    "mailer web/intruder: pending TrustMissing",
    "mailer web/mailer: granted InPlace",
  ]);

  // Adopted access is Lanyard's to take away.
  const kept = parse(readFileSync(`${world.directory}/lanyard.yaml`, "utf8"));
  world.write("lanyard.yaml", stringify({ ...kept, grants: kept.grants.filter((grant) => !grant.access) }));
  await succeeds(world, "sync");
  expect(world.levelOf("prod", "dev", "web")).toBeUndefined();
});

test("what Lanyard granted for an hour is not imported as a standing grant, and a failed read is an error", async () => {
  const world = await aWorld(everyCluster({ backend: "aws-auth", oidc: true, createServiceAccounts: true }));
  await world.createCluster("prod", { mode: "API_AND_CONFIG_MAP", namespaces: ["web"] });
  const until = `until=${world.in(HOUR)}`;
  await world.createRole("oncall", {
    "lanyard/access/prod": `cluster-admin ${until}`,
    "lanyard/pod/prod": `web/a ${until}`,
    "lanyard/irsa/prod": `web/b ${until}`,
  });
  await world.settle();
  const { stdout, stderr } = await succeeds(world, "import --live prod");
  expect(parse(stdout).grants).toBeUndefined();
  for (const key of ["role/oncall", "web/a", "web/b"]) expect(stderr).toContain(`${key}: Lanyard made it`);

  world.cluster("prod").reachable = false;
  const partial = await world.cli("import --live prod");
  expect(partial.code).toBe(1);
  expect(partial.stdout).toContain("# - prod: aws-auth could not be read");
});

test.each([
  ["as it is, given the operator's provider", (provider) => ` --oidc-provider-arn ${provider}`, ""],
  ["by force, without it", () => "", " --force"],
])("the operator's role is adopted %s, and its pod never loses it", async (_, flag, force) => {
  const world = await anAccount("API");
  const { provider, trusting } = await withProvider(world);
  const { Role } = await world.iam.createRole({
    RoleName: "reporter",
    Description: "Writes the nightly reports",
    MaxSessionDuration: 7200,
    AssumeRolePolicyDocument: JSON.stringify(policyOf(trusting("reporter"))),
  });
  const Condition = { StringEquals: { "aws:ResourceAccount": "012345678901" } };
  const reads = { Sid: "Read", Effect: "Allow", Action: "s3:GetObject", Resource: "arn:aws:s3:::reports/*", Condition };
  const { Policy } = await world.iam.createPolicy({
    PolicyName: "ReportsRead",
    Description: "Reads the reports",
    PolicyDocument: JSON.stringify(policyOf(reads)),
  });
  await world.iam.attachRolePolicy({ RoleName: "reporter", PolicyArn: Policy.Arn });
  annotate(world, "reporter", Role.Arn);
  world.write(
    "operator.yaml",
    sample("operator")
      .split("---\n")
      .filter((manifest) => /name: report/.test(manifest))
      .join("---\n"),
  );
  await importAs(world, `import operator.yaml --cluster prod${flag(provider)}`);

  const commands = ["sync", "adopt prod", `adopt --iam${force}`, "sync", "sync", "plan"];
  expect(await seenDuring(world, () => [world.roleOfPod("prod", "web/reporter")], ...commands)).toEqual([[Role.Arn]]);
  expect(await world.answers()).toEqual(["reporter web/reporter: granted InPlace"]);
  const after = (await world.iam.getRole({ RoleName: "reporter" })).Role;
  expect(after).toMatchObject({ RoleId: Role.RoleId, Tags: [{ Key: "lanyard/owner" }] });
  const { AttachedPolicies } = await world.iam.listAttachedRolePolicies({ RoleName: "reporter" });
  expect(AttachedPolicies).toMatchObject([{ PolicyArn: Policy.Arn }]);
});

test("a cluster with both entries and rows is migrated and adopted, and keeps its levels", async () => {
  const world = await anAccount("API_AND_CONFIG_MAP");
  await addEntry(world, await world.createRole("dev"), "AmazonEKSViewPolicy");
  const rolearn = await world.createRole("sre");
  world.editAwsAuth("prod", {
    mapRoles: stringify([{ rolearn, username: "sre:{{SessionName}}", groups: ["system:masters"] }]),
  });
  expect((await importAs(world, "import --live prod")).stderr).toContain("lanyard migrate access-entries prod");
  const levels = () => ["dev", "sre"].map((role) => world.levelOf("prod", role));
  const both = ["view", "cluster-admin"];
  expect(await seenDuring(world, levels, "sync")).toEqual([both]);
  // EKS cannot make an entry together with its policy, and a bare entry already overrides the row.
  expect(await seenDuring(world, levels, "migrate access-entries prod --apply")).toEqual([both, ["view", null]]);
  expect(await seenDuring(world, levels, "adopt prod", "sync")).toEqual([both]);
  expect(await world.answers()).toEqual(["dev view: granted InPlace", "sre cluster-admin: granted InPlace"]);
});

test("a mistake prints nothing, and names its cause", async () => {
  const world = await aWorld({}, { deployed: false });
  world.write("aws-auth.yaml", sample("aws-auth"));
  world.write("wide.yaml", Buffer.from(`\uFEFF${sample("eksctl")}`, "utf16le"));
  for (const [command, cause] of [
    ["import", "Name either files, or --live"],
    ["import aws-auth.yaml --live prod", "Name either files, or --live"],
    ["import aws-auth.yaml", "Name one with --cluster"],
    ["import aws-auth.yaml --cluster env=dev", "must be one cluster's name"],
    ["import aws-auth.yaml --oidc-provider-arn prod", "is not the ARN of an OIDC provider"],
    ["import missing.yaml", "There is no file missing.yaml"],
    ["import wide.yaml", "Save it as UTF-8"],
    ["import --live prod", 'There is no cluster "prod"'],
  ]) {
    expect(await world.cli(command)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(cause) });
  }
});
