/** Between the writes of one change, the holder keeps what both requests give and has nothing that neither does. */

import { expect, test } from "vitest";
import { allows } from "../../../packages/sandbox/src/iam/policy.ts";
import { ACCESS, DUAL, identity } from "../../support/access.ts";
import { declaring, enforcing } from "../../support/declared.ts";
import { policyDocument } from "../../support/iam.ts";
import { findingsOf } from "../../support/status.ts";
import { aWorldWithProd, READY } from "../../support/workloads.ts";
import { aWorld, everyCluster } from "../../support/world.ts";

/** Each value that `look` gives, from now until the work has settled, leaving out repeats. */
async function statesDuring(world, look, work) {
  const states = [look()];
  const stop = world.sandbox.intercept(async (call, proceed) => {
    const result = await proceed();
    if (call.write && look() !== states.at(-1)) states.push(look());
    return result;
  });
  await work();
  await world.settle();
  stop();
  return states;
}

const createsBinding = ({ service, write, input }) => service === "kubernetes" && write && input.name !== "aws-auth";

test.each([
  ["an entry's policy", "API", {}, "AssociateAccessPolicy"],
  ["a row's binding", "CONFIG_MAP", {}, createsBinding],
  ["an entry that replaces a row", DUAL, { backend: "aws-auth" }, "CreateAccessEntry"],
])("a level that is raised stays while %s is refused", async (_what, mode, settings, refused) => {
  const world = await aWorld(everyCluster(settings));
  await world.createCluster("prod", { mode });
  await world.createRole("dev", { [ACCESS]: "view" });
  await world.settle();
  world.sandbox.fail(refused, { times: 3 });
  const raise = () => world.tagRole("dev", { [ACCESS]: "edit" }).then(() => mode === DUAL && world.deploy({}));
  expect(await statesDuring(world, () => world.levelOf("prod", "dev"), raise)).toEqual(["view", "edit"]);
});

test.each([1, 6])(
  "a new entry that EKS cannot find %i times is not deleted, and its row's level holds",
  async (times) => {
    const world = await aWorld(everyCluster({ backend: "aws-auth" }));
    await world.createCluster("prod", { mode: DUAL });
    await world.createRole("dev", { [ACCESS]: "view" });
    await world.settle();
    world.sandbox.fail("AssociateAccessPolicy", { code: "ResourceNotFoundException", status: 404, times });
    expect(
      await statesDuring(
        world,
        () => world.levelOf("prod", "dev"),
        () => world.deploy({}),
      ),
    ).toEqual(["view"]);
    expect(world.sandbox.calls.filter(({ action }) => action === "DeleteAccessEntry")).toEqual([]);
    expect(identity(world, "dev").groups).toEqual([]);
  },
);

test("a pod keeps its role from IRSA to Pod Identity, as session tags go off and on, and back to IRSA", async () => {
  const granting = (fields) => ({
    ...READY,
    grants: [{ principal: "role/api", clusters: { name: "prod" }, ...fields }],
  });
  const [irsa, pod] = [{ irsa: ["web/api"] }, { pod: ["web/api"] }];
  const world = await aWorldWithProd(granting(irsa));
  const role = await world.createRole("api");
  await world.settle();
  for (const fields of [pod, { ...pod, disableSessionTags: true }, pod, irsa]) {
    const mend = world.sandbox.fail("UpdatePodIdentityAssociation", { times: 1 });
    const states = await statesDuring(
      world,
      () => world.roleOfPod("prod", "web/api"),
      () => world.deploy(granting(fields)),
    );
    mend();
    expect([states, await world.answers()], JSON.stringify(fields)).toEqual([[role], ["api web/api: granted InPlace"]]);
    const trust = JSON.stringify(await world.trustOf("api"));
    expect([trust.includes("WebIdentity"), trust.includes("TagSession")]).toEqual([fields === irsa, fields !== irsa]);
  }
});

const statement = (Effect, letter) => ({ Effect, Action: `s3:${letter}`, Resource: "*" });
/** Allows the letters in lower case, and denies those in upper case. */
const doc = (letters) =>
  policyDocument(...[...letters].map((one) => statement(/[a-z]/.test(one) ? "Allow" : "Deny", one.toLowerCase())));
const policies = Object.fromEntries(
  Object.entries({ ab: "ab", bc: "bc", noa: "A", noac: "AC" }).map(([name, letters]) => [
    name,
    { document: doc(letters) },
  ]),
);
const user = (ada, rest = {}) => ({ policies, users: { ada }, ...rest });
const withPolicies = (letters) => ({ policies: { ...policies, one: { document: doc(letters) } } });
const inGroup = (name) => ({
  groups: {
    first: { policies: ["ab"] },
    second: { policies: ["bc"] },
    [name]: { policies: [name === "first" ? "ab" : "bc"], users: ["ada"] },
  },
});

test("a declared user's permissions stay between the old and the new", async () => {
  const world = await declaring(user({ policies: ["ab"] }));
  function allowed() {
    const { state } = world.sandbox.iam();
    const layers = state.policiesOf(state.get("user", "ada"));
    return [..."abcd"]
      .filter((one) => layers.every((all) => allows(all, { action: `s3:${one}`, resource: "*" })))
      .join("");
  }
  for (const [iam, expected] of [
    [user({ policies: ["bc"] }), "bc"],
    [user({ policies: ["ab", "noa"] }), "b"],
    [user({ policies: ["ab", "bc", "noac"] }), "b"],
    [user({ inlinePolicies: { x: doc("ab"), y: doc("cd") } }), "abcd"],
    [user({ inlinePolicies: { x: doc("ac"), y: doc("bd") } }), "abcd"],
    [user({ policies: ["one"] }, withPolicies("abd")), "abd"],
    [user({ policies: ["one", "ab"] }, withPolicies("d")), "abd"],
  ]) {
    const before = allowed();
    const states = await statesDuring(world, allowed, () => world.deploy(enforcing(iam)));
    const wrong = (state) =>
      [..."abcd"].some(
        (one) => before.includes(one) === expected.includes(one) && state.includes(one) !== before.includes(one),
      );
    expect([states.filter(wrong), states.at(-1)], JSON.stringify(iam.users)).toEqual([[], expected]);
  }
});

test("a user who changes groups joins before leaving", async () => {
  const world = await declaring(user({}, inGroup("first")));
  const groups = () => world.sandbox.iam().state.get("user", "ada").links.join();
  const move = () => world.deploy(enforcing(user({}, inGroup("second"))));
  expect(await statesDuring(world, groups, move)).toEqual(["first", "first,second", "second"]);
});

test("a declared role that someone deletes first is gone, although IAM answers AccessDenied", async () => {
  const world = await declaring({ roles: { api: {} } });
  const stop = world.sandbox.intercept(async (call, proceed) => {
    if (call.action !== "ListInstanceProfilesForRole") return proceed();
    stop();
    await world.iam.deleteRole({ RoleName: "api" });
    return proceed();
  });
  await world.deploy(enforcing({}));
  expect([await findingsOf(world), world.metric("FailingRevocations")]).toEqual([[], []]);
});
