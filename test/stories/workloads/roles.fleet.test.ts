import { expect, test } from "vitest";
import { allowing, policyDocument, setTrust } from "../../support/iam.ts";
import {
  DNS,
  DNS_POD,
  EXPORTER,
  may,
  podRoleNames,
  podRoles,
  roleFor,
  withWorkloads,
  ZONE,
} from "../../support/pod-roles.ts";
import { findingsOf, messageFor, reasonsFound } from "../../support/status.ts";
import { ANY_POD, associationOf, aWorldWithProd } from "../../support/workloads.ts";
import { aWorld } from "../../support/world.ts";

const zone = (id) => `arn:aws:route53:::hostedzone/${id}`;
const report = (cluster) => `arn:aws:s3:::reports-111122223333/${cluster}/today`;

test("a workload's role comes with its cluster, changes in place, and goes with it", async () => {
  const workloads = { dns: DNS, exporter: { ...EXPORTER, method: "irsa" } };
  const world = await aWorld(withWorkloads(workloads));
  const calls = await world.callsDuring(() => world.createCluster("prod", { namespaces: ["web"] }));
  expect(calls.map(({ action }) => action)).not.toContain("GetAccountAuthorizationDetails");
  await world.settle();

  const [dns, exporter] = [roleFor(world, DNS_POD), roleFor(world, "web/exporter")];
  expect(dns.arn).toMatch(/:role\/eks-lanyard\/workloads\/prod-dns-[\da-f]{12}$/);
  expect(dns.boundary).toMatch(/policy\/eks-lanyard\/boundaries\/lanyard-production-workloads$/);
  expect([ZONE, "ZOTHER"].map((id) => may(world, dns, "route53:ChangeResourceRecordSets", zone(id)))).toEqual([
    true,
    false,
  ]);
  expect(["prod", "dev"].map((name) => may(world, exporter, "s3:PutObject", report(name)))).toEqual([true, false]);
  expect(exporter.attached).toEqual(EXPORTER.policies);
  expect(await world.findings()).toEqual([]);
  expect((await world.cli("status")).stdout).toContain("2 of 2 requests granted");

  const moved = { ...EXPORTER, serviceAccount: "web/reports", policies: [] };
  await world.deploy(withWorkloads({ ...workloads, exporter: moved }));
  await world.settle();
  expect(roleFor(world, "web/reports")).toMatchObject({ id: exporter.id, attached: [] });
  expect(world.roleOfPod("prod", "web/exporter")).toBeUndefined();
  expect((await world.trustOf(exporter.name)).Statement).toHaveLength(1);

  await world.eks.deleteCluster({ name: "prod" });
  await world.settle();
  expect(podRoles(world)).toEqual([]);
  expect(await world.findings()).toEqual([]);
});

test("what is changed by hand is put back at once, and by the sweep when no event comes", async () => {
  const world = await aWorldWithProd(withWorkloads({ exporter: EXPORTER }));
  await world.settle();
  const made = structuredClone(roleFor(world, "web/exporter"));
  const RoleName = made.name;
  async function widen() {
    await world.iam.attachRolePolicy({ RoleName, PolicyArn: "arn:aws:iam::aws:policy/AdministratorAccess" });
    const PolicyDocument = JSON.stringify(allowing({ Action: "*", Resource: "*" }));
    await world.iam.putRolePolicy({ RoleName, PolicyName: "lanyard", PolicyDocument });
    await world.iam.deleteRolePermissionsBoundary({ RoleName });
    await setTrust(world, RoleName, ...(await world.trustOf(RoleName)).Statement, ANY_POD);
  }
  await widen();
  await world.settle();
  expect(podRoles(world)).toEqual([made]);

  world.loseEvents();
  await widen();
  await world.sweep();
  expect(podRoles(world)).toEqual([made]);

  world.sandbox.iam().state.remove(made);
  await world.sweep();
  await world.settle();
  expect(roleFor(world, "web/exporter")).toMatchObject({ arn: made.arn, inline: made.inline });
});

test("observe mode and plan show the role, its trust and its association, and make none", async () => {
  const world = await aWorldWithProd(withWorkloads({ dns: DNS }, { mode: "observe" }));
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
  expect((await findingsOf(world)).join()).toMatch(/ObserveMode pod-role\/prod-dns-/);

  world.write("next.yaml", JSON.stringify({ version: 1, ...withWorkloads({ dns: DNS }) }));
  const { changes, refusals } = await world.json("plan --config next.yaml");
  expect(changes.map(({ action, kind }) => `${action} ${kind}`)).toEqual(
    expect.arrayContaining(["create pod-role", "create trust", "create association"]),
  );
  expect(refusals).toEqual([]);
  expect(podRoles(world)).toEqual([]);
});

test("when the section goes its roles go too, once any held removals are approved", async () => {
  const held = { sweep: { maxRemovals: 1 } };
  const world = await aWorldWithProd(withWorkloads({ dns: DNS, exporter: EXPORTER }, {}, held));
  await world.settle();
  await world.deploy(withWorkloads(undefined, {}, held));
  await world.settle();
  expect(await reasonsFound(world)).toEqual(["RemovalHeld"]);
  expect(roleFor(world, "web/exporter").attached).toEqual(EXPORTER.policies);
  expect((await world.json("plan")).changes).toEqual([]);

  await world.cli("approve prod");
  await world.settle();
  expect(podRoles(world)).toEqual([]);
  expect(world.cluster("prod").associations.size).toBe(0);
  expect(await world.findings()).toEqual([]);
});

test("an add-on's own association is left alone, and the answer says how to hand it over", async () => {
  const world = await aWorldWithProd(withWorkloads(undefined));
  const roleArn = await world.createRole("theirs", {}, policyDocument(ANY_POD));
  const podIdentityAssociations = [{ serviceAccount: "aws-node", roleArn }];
  await world.eks.createAddon({ clusterName: "prod", addonName: "vpc-cni", podIdentityAssociations });
  await world.deploy(withWorkloads({ cni: { clusters: { name: "*" }, preset: "vpc-cni" } }));
  await world.settle();
  expect(associationOf(world, "kube-system/aws-node").roleArn).toBe(roleArn);
  expect(await messageFor(world, "OwnedByAddon")).toContain("--cluster-name prod --addon-name vpc-cni");

  world.cluster("prod").associations.clear();
  await world.cli("sync");
  expect(roleFor(world, "kube-system/aws-node").name).toMatch(/^prod-cni-/);
});

test("a missing boundary holds up only its own workload, and a role of the same name is left alone", async () => {
  const workloads = { dns: DNS, exporter: { ...EXPORTER, boundary: "ours" } };
  const world = await aWorldWithProd(withWorkloads(workloads));
  await world.settle();
  expect(podRoleNames(world)).toEqual(["prod-dns"]);
  const [finding] = await world.findings();
  expect(finding.message).toContain("policy/ours");

  const RoleName = finding.resource.replace("pod-role/", "");
  await world.createRole(`eks-lanyard/workloads/${RoleName}`, {}, policyDocument(ANY_POD));
  const PolicyDocument = JSON.stringify(allowing({ Action: "s3:*", Resource: "*" }));
  const { Policy } = await world.iam.createPolicy({ PolicyName: "ours", PolicyDocument });
  await world.advance(70_000);
  expect(await reasonsFound(world)).toContain("NotOwned");
  expect(associationOf(world, "web/exporter")).toBeUndefined();

  await world.iam.deleteRole({ RoleName });
  await world.settle();
  expect(roleFor(world, "web/exporter").boundary).toBe(Policy.Arn);
});

test("a workload's role serves its one service account, whatever a tag or a second workload asks", async () => {
  const allow = [{ principals: ["role/**"], clusters: { name: "*" }, pod: ["*/*"] }];
  const world = await aWorldWithProd(withWorkloads({ exporter: EXPORTER, twin: EXPORTER }, {}, { allow }));
  await world.settle();
  await world.tagRole(roleFor(world, "web/exporter").name, { "lanyard/pod/prod": "web/other" });
  await world.sweep();
  expect(await messageFor(world, "OwnRole")).toContain("serves only its service account");
  expect([podRoleNames(world), await findingsOf(world)]).toEqual([["prod-exporter"], ["Taken workloads.twin"]]);
});

test("with no deployment sync makes the boundaries, and a later deployment moves the roles to its own", async () => {
  const config = withWorkloads({ dns: DNS });
  const world = await aWorld(config, { deployed: false });
  await world.startCluster("prod");
  world.sandbox.clock.advance(2000);
  expect(await world.cli("sync")).toMatchObject({ code: 0 });
  const { id, boundary } = roleFor(world, DNS_POD);
  expect(boundary).toMatch(/lanyard-production-sync-workloads$/);

  await world.deploy(config);
  await world.settle();
  expect(roleFor(world, DNS_POD)).toMatchObject({ id, boundary: boundary.replace("-sync", "") });
});
