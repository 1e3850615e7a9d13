import { expect, test } from "vitest";
import { policyDocument, setTrust } from "../../support/iam.ts";
import { reasonsFound, requestOf } from "../../support/status.ts";
import {
  ANY_POD,
  associationOf,
  aWorldWithProd,
  EC2,
  irsaTrust,
  issuerOf,
  providerOf,
  READY,
} from "../../support/workloads.ts";
import { aWorld, everyCluster, HOUR, MINUTE } from "../../support/world.ts";

const trustWrites = async (world, work) =>
  (await world.writesDuring(work)).filter((action) => action === "UpdateAssumeRolePolicy").length;

test("statements name exactly the cluster, namespace and service account, beside others' own", async () => {
  const world = await aWorldWithProd();
  const theirs = { Sid: "Instances", ...EC2, Condition: { StringEquals: { "aws:SourceAccount": [world.account] } } };
  const tags = { "lanyard/pod/prod": "web/api jobs/cron", "lanyard/irsa/prod": "web/old" };
  await world.createRole("api", tags, policyDocument(theirs));
  await world.settle();

  const pods = (namespace, name) => ({
    Sid: expect.stringMatching(/^Lanyard/),
    ...ANY_POD,
    Condition: {
      StringEquals: {
        "aws:RequestTag/eks-cluster-arn": world.clusterArn("prod"),
        "aws:RequestTag/kubernetes-namespace": namespace,
        "aws:RequestTag/kubernetes-service-account": name,
      },
    },
  });
  const irsa = {
    Sid: expect.stringMatching(/^Lanyard/),
    Effect: "Allow",
    Principal: { Federated: providerOf(world) },
    Action: "sts:AssumeRoleWithWebIdentity",
    Condition: {
      StringEquals: {
        [`${issuerOf(world)}:aud`]: "sts.amazonaws.com",
        [`${issuerOf(world)}:sub`]: "system:serviceaccount:web:old",
      },
    },
  };
  expect((await world.trustOf("api")).Statement).toEqual([theirs, pods("jobs", "cron"), pods("web", "api"), irsa]);

  await world.untagRole("api", ...Object.keys(tags));
  await world.drain();
  expect(await world.trustOf("api")).toEqual(policyDocument(theirs));
  expect(await world.answers()).toEqual([]);
});

// https://github.com/aws-controllers-k8s/community/issues/2875
test("trust that IAM spells another way is not drift, and trust that lacks an action is", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("api", { "lanyard/pod/prod": "web/api" }, policyDocument(EC2));
  await world.settle();
  const [, ours] = (await world.trustOf("api")).Statement;

  const respelt = { ...ours, Action: ours.Action.toReversed(), Principal: { Service: [ours.Principal.Service] } };
  await setTrust(world, "api", respelt, EC2);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);

  await setTrust(world, "api", { ...ours, Action: "sts:AssumeRole" }, EC2);
  expect(await trustWrites(world, () => world.settle())).toBe(1);
  expect(world.roleOfPod("prod", "web/api")).toBe(role);
});

test("trust that already suffices causes no write, and is replaced if its owner takes it away", async () => {
  const world = await aWorldWithProd();
  const inWeb = { ...ANY_POD, Condition: { StringLike: { "aws:RequestTag/kubernetes-namespace": "w*" } } };
  const tags = { "lanyard/pod/prod": "web/api", "lanyard/irsa/prod": "web/old" };
  const role = await world.createRole("api", tags, policyDocument(inWeb, irsaTrust(world, "web/old")));
  expect(await trustWrites(world, () => world.settle())).toBe(0);
  expect(await world.answers()).toEqual(["api web/api: granted InPlace", "api web/old: granted InPlace"]);

  await setTrust(world, "api", EC2);
  await world.drain();
  expect([world.roleOfPod("prod", "web/api"), world.roleOfPod("prod", "web/old")]).toEqual([role, role]);
});

test("removing the last statement leaves a policy that admits no one, and that can be granted on again", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("api", { "lanyard/pod/prod": "web/api" }, policyDocument(EC2));
  await world.settle();
  await setTrust(world, "api", (await world.trustOf("api")).Statement[1]);
  await world.untagRole("api", "lanyard/pod/prod");
  await world.settle();
  expect((await world.trustOf("api")).Statement).toMatchObject([{ Effect: "Deny" }]);

  await world.tagRole("api", { "lanyard/pod/prod": `web/api until=${world.in(HOUR / 6)}` });
  await world.drain();
  expect(world.roleOfPod("prod", "web/api")).toBe(role);
  await world.advance(HOUR / 6);
  expect((await world.trustOf("api")).Statement).toMatchObject([{ Effect: "Deny" }]);
  expect(associationOf(world, "web/api")).toBeUndefined();
  expect(await world.answers()).toEqual(["api web/api: expired Expired"]);
});

test("what does not fit is refused with its size and the limit, and is granted when there is room", async () => {
  const world = await aWorldWithProd();
  const names = ["m", "n", "o", "p"].map((name) => `${name}/${name}`);
  const role = await world.createRole("api", { "lanyard/pod/prod": names.join(" ") });
  await world.settle();
  await world.tagRole("api", { "lanyard/pod.more/prod": "a/a b/b c/c" });
  await world.settle();

  const refused = async () => (await world.status()).requests.filter(({ state }) => state !== "granted");
  const full = { state: "conflict", reason: "TrustPolicyFull", message: expect.stringMatching(/2\d{3} char.*2048/) };
  expect(await refused()).toMatchObject([
    { word: "b/b", ...full },
    { word: "c/c", ...full },
  ]);
  expect(names.map((name) => world.roleOfPod("prod", name))).toEqual(names.map(() => role));
  expect(JSON.stringify(await world.trustOf("api"))).not.toMatch(/\*|Like/);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);

  await world.tagRole("api", { "lanyard/pod/prod": names.slice(1).join(" ") });
  await world.settle();
  expect(await refused()).toMatchObject([{ word: "c/c" }]);
  world.sandbox.iam().quotas.AssumeRolePolicySizeQuota = 4096;
  await world.sweep();
  expect([await refused(), world.roleOfPod("prod", "c/c")]).toEqual([[], role]);
});

test("with trust: check nothing is edited, and the statement in the message is the one that works", async () => {
  const world = await aWorldWithProd({
    ...READY,
    allow: [{ principals: ["role/*"], clusters: { name: "*" }, pod: ["*/*"], irsa: ["*/*"], trust: "check" }],
  });
  const tags = { "lanyard/pod/prod": "web/api", "lanyard/irsa/prod": "web/old" };
  const role = await world.createRole("api", tags, policyDocument(EC2));
  const writes = await trustWrites(world, async () => {
    await world.settle();
    const { requests } = await world.status();
    expect(requests.map(({ reason }) => reason)).toEqual(["TrustMissing", "TrustMissing"]);
    await setTrust(world, "api", ...requests.map(({ message }) => JSON.parse(message.slice(message.indexOf("{")))));
    await world.drain();
    expect([world.roleOfPod("prod", "web/api"), world.roleOfPod("prod", "web/old")]).toEqual([role, role]);

    await setTrust(world, "api", EC2);
    await world.settle();
    expect(await world.answers()).toEqual(["api web/api: pending TrustMissing", "api web/old: pending TrustMissing"]);
    await world.untagRole("api", ...Object.keys(tags));
    await world.settle();
  });
  expect([writes, await world.answers(), await world.findings()]).toEqual([0, [], []]);
});

test("a Deny is a conflict, and a role that any pod could assume is reported", async () => {
  const world = await aWorldWithProd();
  await world.createRole("api", { "lanyard/pod/prod": "web/api" }, policyDocument(EC2, { ...ANY_POD, Effect: "Deny" }));
  const open = await world.createRole("open", {}, policyDocument(ANY_POD));
  const anySubject = await world.createRole(
    "wide",
    {},
    policyDocument({ ...irsaTrust(world, "a/b"), Condition: undefined }),
  );
  await world.createRole("narrow", {}, policyDocument(irsaTrust(world, "a/b")));
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);

  expect(await world.answers()).toEqual(["api web/api: conflict TrustDenied"]);
  const found = (await world.findings()).map(({ reason, resource }) => `${reason} ${resource}`);
  expect(found.sort()).toEqual([`OpenTrust ${open}`, `OpenTrust ${anySubject}`]);
});

test("a request says why IAM refuses the trust policy, and recovers when that is mended", async () => {
  const world = await aWorldWithProd();
  const gone = await world.createRole("gone");
  const role = await world.createRole("api", {}, policyDocument(EC2, { ...EC2, Principal: { AWS: gone } }));
  await world.iam.deleteRole({ RoleName: "gone" });
  await world.tagRole("api", { "lanyard/pod/prod": "web/api" });
  await world.advance(MINUTE);
  const message = expect.stringMatching(/names a deleted role or user, AROA/);
  expect(await requestOf(world, "api")).toMatchObject({ state: "pending", reason: "CallFailed", message });

  await setTrust(world, "api", EC2);
  await world.drain();
  expect([world.roleOfPod("prod", "web/api"), await reasonsFound(world)]).toEqual([role, []]);
});

test("a statement that a stale writer puts back is removed again", async () => {
  const world = await aWorldWithProd();
  await world.createRole("api", { "lanyard/pod/prod": "web/api" }, policyDocument(EC2));
  await world.settle();
  const { Statement } = await world.trustOf("api");
  await world.untagRole("api", "lanyard/pod/prod");
  await world.settle();

  world.loseEvents();
  await setTrust(world, "api", ...Statement);
  await world.sweep();
  expect(await world.trustOf("api")).toEqual(policyDocument(EC2));
});

test("a role made with a copy of Lanyard's statements says so, and is granted once they are out", async () => {
  const world = await aWorldWithProd();
  await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.drain();
  const role = await world.createRole("copy", { "lanyard/pod/prod": "web/copy" }, await world.trustOf("api"));
  await world.drain();
  expect(await requestOf(world, "copy")).toMatchObject({ state: "conflict", reason: "Unclaimed" });

  await setTrust(world, "copy", EC2);
  await world.drain();
  expect([world.roleOfPod("prod", "web/copy"), await world.findings()]).toEqual([role, []]);
});

test("in observe mode a changed statement is reported, and the policy is written only when a grant ends", async () => {
  const world = await aWorldWithProd();
  const tags = { "lanyard/pod/prod": "web/api", "lanyard/pod.brief/prod": `jobs/cron until=${world.in(HOUR / 6)}` };
  const role = await world.createRole("api", tags, policyDocument(EC2));
  await world.settle();
  await world.deploy(everyCluster({ mode: "observe", oidc: true, podIdentityAgent: true }));
  const granted = JSON.stringify((await world.trustOf("api")).Statement);
  const edit = (names) => setTrust(world, "api", ...JSON.parse(granted.replace('"api"', JSON.stringify(names))));

  for (const names of ["worker", ["api", "worker"]]) {
    await edit(names);
    expect(await world.writesDuring(() => world.settle())).toEqual([]);
    expect(await world.findings()).toMatchObject([{ reason: "ObserveMode", resource: role }]);
  }
  expect((await world.json("plan")).changes).toMatchObject([{ kind: "trust-policy", enforced: false }]);

  expect(await trustWrites(world, () => world.sweep())).toBe(1);
  expect(JSON.stringify(await world.trustOf("api"))).not.toContain("cron");
  expect([world.roleOfPod("prod", "web/api"), await world.findings()]).toEqual([role, []]);
});

test("a role that an enforced and an observed cluster share gains and loses statements for the enforced one alone", async () => {
  const world = await aWorldWithProd();
  await world.createCluster("old");
  await world.createRole("api", { "lanyard/pod/old": "web/kept" }, policyDocument(EC2));
  await world.drain();
  await world.deploy({ clusters: [{ match: { name: "old" }, mode: "observe" }, ...READY.clusters] });
  const trusted = async () => JSON.stringify(await world.trustOf("api")).match(/\b(kept|new|live|job)\b/g);

  const enforced = { "lanyard/irsa/prod": "web/live", "lanyard/pod/prod": "web/job" };
  await world.tagRole("api", { ...enforced, "lanyard/pod/old": "web/kept web/new" });
  await world.settle();
  expect(await trusted()).toEqual(["job", "kept", "live"]);
  expect(await world.answers()).toContain("api web/new: pending ObserveMode");
  const [, job, kept, live] = (await world.trustOf("api")).Statement;

  await world.untagRole("api", ...Object.keys(enforced));
  await world.settle();
  expect(await trusted()).toEqual(["kept"]);
  for (const stale of [job, live]) {
    await setTrust(world, "api", EC2, kept, stale);
    await world.settle();
    expect(await trusted()).toEqual(["kept"]);
  }

  await world.tagRole("api", enforced);
  await setTrust(world, "api", EC2);
  await world.settle();
  expect(await trusted()).toEqual(["job", "live"]);
});

test("twenty clusters that ask for one role at once lose no statement", async () => {
  const world = await aWorld();
  world.sandbox.iam().quotas.AssumeRolePolicySizeQuota = 8192;
  const names = Array.from({ length: 20 }, (_, index) => `c${index}`);
  await Promise.all(names.map((name) => world.startCluster(name)));
  await world.advance(2000);

  const inFlight = { now: 0, most: 0 };
  world.sandbox.latency = 1;
  world.sandbox.intercept(async ({ action }, proceed) => {
    if (action !== "DescribeCluster") return proceed();
    inFlight.most = Math.max(inFlight.most, ++inFlight.now);
    // Long enough for the other workers to get as far.
    await new Promise((resolve) => setTimeout(resolve, 20));
    inFlight.now--;
    return proceed();
  });
  // Each has a namespace and a service account of its own, so no two statements merge.
  const tags = Object.fromEntries(names.map((name) => [`lanyard/pod/${name}`, `${name}/${name}`]));
  const role = await world.createRole("shared", tags);
  await world.backend.poll("events");
  await Promise.all(names.map(() => world.drain()));

  expect(inFlight.most).toBeGreaterThan(5);
  expect(names.map((name) => world.roleOfPod(name, `${name}/${name}`))).toEqual(names.map(() => role));
  expect((await world.trustOf("shared")).Statement).toHaveLength(21);
});
