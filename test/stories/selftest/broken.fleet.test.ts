/** Each way in which a deployment, or AWS, can differ from what Lanyard needs. */

import { describe, expect, test } from "vitest";
import { blocksOf } from "../../support/manual.ts";
import { aWorldToTest, remainsIn, runSelftest, TEAM_RULE } from "../../support/selftest.ts";
import { byLanyard, everyCluster } from "../../support/world.ts";

const DENIED = {
  code: "AccessDeniedException",
  status: 403,
  message: "Not authorized: arn:aws:sts::111122223333:assumed-role/x/ana@example.com",
};

const loseEvents = (name) => (world) => {
  world.sandbox.buses.tamper = (event) => (event.detail.eventName === name ? [] : [event]);
};
const deleteRule = (name) => (world) => world.sandbox.buses.bus(world).rules.delete(`lanyard-production-${name}`);
const refuseLanyard = (action) => (world) =>
  world.sandbox.fail((call) => call.action === action && byLanyard(call), DENIED);
const stopReading = (queue) => (world) => {
  world.backend.queue(queue).receive = () => [];
};
/** `instead` answers the selftest's own calls of this action. */
const answer = (action, instead) => (world) =>
  world.sandbox.intercept((call, proceed) =>
    call.action === action && !byLanyard(call) ? instead(proceed, call, world) : proceed(),
  );
const accept = (action, cause) =>
  answer(action, (proceed) => proceed().catch((error) => (cause.test(error.message) ? {} : Promise.reject(error))));

const BROKEN = {
  "the cluster is only observed": [
    (world) => world.deploy({ allow: [TEAM_RULE], ...everyCluster({ mode: "observe" }) }),
    { cluster: /only observes prod/ },
  ],
  "Lanyard is uninstalled": [(world) => world.cli("uninstall --keep"), { deployment: /No functions.*terraform apply/ }],
  "the caller may not make roles": [(world) => world.sandbox.fail("CreateRole", DENIED), { roles: /refused to you/ }],
  "no trail is logging": [(world) => (world.sandbox.buses.trailLogging = false), { event: /No trail is logging/ }],
  "the rule for IAM is gone": [deleteRule("iam"), { event: /lanyard-production-iam is missing/ }],
  "events are lost, and only a sweep finds the tags": [
    async (world) => {
      await world.deploy({ allow: [TEAM_RULE], sweep: { every: "1m" } });
      world.loseEvents();
    },
    { event: /IAM's event was lost/ },
  ],
  "route does not run": [stopReading("events"), { event: /route does not finish/ }],
  "reconcile does not run": [stopReading("work"), { grant: /reconcile does not finish/ }],
  "tick does not run": [
    (world) => (world.backend.tick = async () => {}),
    { "drift repair": /tick does not queue/, expiry: /tick does not queue/ },
  ],
  "reconcile may not make entries": [refuseLanyard("CreateAccessEntry"), { grant: /AccessDenied.*<sts assumed-role>/ }],
  "reconcile may not describe the cluster": [
    refuseLanyard("DescribeCluster"),
    { grant: /reconcile reports AccessDenied/ },
  ],
  "reconcile may not delete entries": [
    refuseLanyard("DeleteAccessEntry"),
    { expiry: /was not removed.*Not authorized/, removal: /was not removed.*Not authorized/ },
  ],
  "the endpoint is private": [
    (world) => (world.cluster("prod").reachable = false),
    { "sign-in": /cannot be reached.*network/ },
  ],
  "the caller may not assume the roles": [
    (world) => world.sandbox.fail("AssumeRole", DENIED),
    { "sign-in": /sts:AssumeRole/ },
  ],
  "entries let nobody in": [
    (world) => world.sandbox.fail("create selfsubjectaccessreviews", { code: "Unauthorized", status: 401 }),
    { "sign-in": /does not let the role sign in/ },
  ],
  "access policies give nothing": [
    answer("create selfsubjectaccessreviews", async () => ({ status: { allowed: false } })),
    { "sign-in": /may not list pods/ },
  ],
  "the rule for EKS is gone": [deleteRule("eks"), { "drift repair": /lanyard-production-eks is missing/ }],
  "UpdateAccessEntry has no event": [loseEvents("UpdateAccessEntry"), { "drift repair": /EKS's event was lost/ }],
  "UntagRole has no event": [loseEvents("UntagRole"), { removal: /IAM's event was lost/ }],
  "only a sweep repairs and revokes": [
    async (world) => {
      await world.deploy({ allow: [TEAM_RULE], sweep: { every: "1m" } });
      world.sandbox.buses.tamper = (event) => (/AccessEntry|UntagRole/.test(event.detail.eventName) ? [] : [event]);
    },
    {
      "an UntagRole event names its role": /waits for the sweep/,
      "a DeleteAccessEntry event names its cluster and role": /only by a sweep/,
      "an UpdateAccessEntry event names its cluster and role": /only by a sweep/,
    },
  ],
  "events hold no tags": [
    (world) => {
      world.sandbox.buses.tamper = (event) => [
        { ...event, detail: { ...event.detail, requestParameters: { ...event.detail.requestParameters, tags: null } } },
      ];
    },
    { "CreateRole and TagRole events hold the tags and the caller": /who wrote a tag/ },
  ],
  "a second entry gives another error": [
    answer("CreateAccessEntry", (proceed) =>
      proceed().catch((error) => Promise.reject(Object.assign(error, { name: "InvalidRequestException" }))),
    ),
    { "a second entry for one role is ResourceInUseException": /InvalidRequestException/ },
  ],
  "an empty list leaves the groups": [
    answer("UpdateAccessEntry", async (proceed) => ({
      accessEntry: { ...(await proceed()).accessEntry, kubernetesGroups: ["x"] },
    })),
    { "an update with no groups clears an entry's groups": /keeps its last group/ },
  ],
  "IAM takes any trust policy": [
    accept("UpdateAssumeRolePolicy", /empty|Invalid principal/),
    {
      "IAM refuses a trust policy with no statement": /does not hold/,
      "IAM refuses a trust policy that names a deleted role's id": /does not hold/,
    },
  ],
  "anyone may use Identity Center's path": [
    accept("CreateRole", /reserved/),
    { "IAM keeps Identity Center's path for Identity Center": /pass for a permission set/ },
  ],
  "the issuer has a new host": [
    (world) => (world.cluster("prod").shown.identity.oidc.issuer = "https://id.example.com/1"),
    { "an active cluster has an OIDC issuer at a host that Lanyard knows": /IRSA fails/ },
  ],
};

test.each(Object.entries(BROKEN))("it gives the cause, and cleans up, when %s", async (_way, [breakIt, expected]) => {
  const world = await aWorldToTest();
  await breakIt(world);
  const { code, failures, stdout } = await runSelftest(world);
  expect(failures).toEqual(
    Object.fromEntries(Object.entries(expected).map(([name, cause]) => [name, expect.stringMatching(cause)])),
  );
  expect(code).toBe(1);
  expect(stdout).not.toMatch(/\d{12}|ana@|127\.0\.0\.1/);
  expect(remainsIn(world)).toEqual([]);
});

test("it fails when the cluster remembers a token for good", async () => {
  const world = await aWorldToTest();
  const allowed = new Map();
  answer("create selfsubjectaccessreviews", async (proceed, { caller }) => {
    // Only the token from the sign-in step, which is asked about again once the access has gone.
    const remembered = allowed.get(caller.arn);
    const review = await proceed().catch((error) =>
      remembered?.refusals.push(error) > 1 ? remembered.review : Promise.reject(error),
    );
    if (review.status.allowed && !remembered) allowed.set(caller.arn, { review, refusals: [] });
    return review;
  })(world);
  expect(Object.keys((await runSelftest(world)).failures)).toEqual([
    "a token in use stops working within 8 minutes of a removal",
  ]);
});

test("it names the role that it could not remove, and removes the others", async () => {
  const world = await aWorldToTest();
  world.sandbox.fail(({ action, input }) => action === "DeleteRole" && input.RoleName.endsWith("-c"), DENIED);
  expect((await runSelftest(world)).failures).toEqual({
    cleanup: expect.stringMatching(/-c is left.*Run selftest again/),
  });
  expect(remainsIn(world)).toHaveLength(1);
});

describe("it passes", () => {
  test("on aws-auth, and leaves the other rows as they were", async () => {
    const world = await aWorldToTest({}, { mode: "CONFIG_MAP" });
    const before = world.awsAuth("prod");
    const { failures, skipped, stderr } = await runSelftest(world);
    expect([failures, skipped.length, world.awsAuth("prod")]).toEqual([{}, 4, before]);
    expect(stderr).toContain("asks for view:kube-public");
  });

  test("on a cluster in another account", async () => {
    const rule = { ...TEAM_RULE, principals: ["111122223333:role/ci-*-deploy"] };
    const world = await aWorldToTest({ accounts: [{ id: "444455556666" }], allow: [rule] });
    const admin = world.as({ account: "444455556666" });
    await world.createCluster("far", { admin });
    const { failures, skipped } = await runSelftest(world, { cluster: "444455556666:far" });
    expect([failures, skipped.length, remainsIn(world, admin.cluster("far"))]).toEqual([{}, 2, []]);
  });

  test("under a short maxDuration with a cooldown, and a rule for groups alone, while IAM lags", async () => {
    const world = await aWorldToTest({
      allow: [{ ...TEAM_RULE, access: ["group:team-*"], maxDuration: "10m", cooldown: "1h" }],
    });
    world.sandbox.iam().lag = 5000;
    const { failures, stderr } = await runSelftest(world);
    expect([failures, remainsIn(world)]).toEqual([{}, []]);
    expect(stderr).toContain("asks for group:team-lanyard-selftest on prod, for at most 9m");
  });

  test("with only the permissions that the guide lists", async () => {
    const world = await aWorldToTest();
    await world.createRole("staff/tester");
    const [PolicyDocument] = blocksOf("docs/guides/selftest.md", "json");
    await world.iam.putRolePolicy({ RoleName: "tester", PolicyName: "selftest", PolicyDocument });
    const client = { ...world.sandbox.clientConfig({ role: "tester" }), maxAttempts: 1 };
    expect(await runSelftest(world, { io: { client } })).toMatchObject({ code: 0, failures: {}, skipped: [] });
  });
});
