import { describe, expect, test } from "vitest";
import { resourceRequests } from "../src/namespaces/stored.ts";
import { settingsFor } from "../src/policy/clusters.ts";
import { decide, grantsOf } from "../src/policy/decide.ts";
import { principalKeyOf } from "../src/principal-key.ts";
import { ClusterRequests } from "../src/requests/cluster-requests.ts";
import { statusesWithoutCluster } from "../src/requests/status.ts";
import { formatTime, HOUR } from "../src/time.ts";
import { aCluster, aPrincipal, configOf, NOW, OTHER_ACCOUNT } from "./support.ts";

const KEY = "lanyard/access/prod";
const rule = (words) => `- { principals: ["role/**", "user/**"], clusters: { name: "*" }, ${words} }\n`;
const allowing = (...rules) => configOf(`clusters: [{ match: { name: prod } }]\nallow:\n${rules.map(rule).join("")}`);
const until = (hours) => `until=${formatTime(NOW + hours * HOUR)}`;

/** Rules on one principal again and again, carrying over what the engine would have recorded. */
function ruleInput(firstConfig, resource = "role/sre/ana") {
  let claims = [];
  let memory;
  return (tags, { hours = 0, config = firstConfig, cluster = aCluster(), lookup, ...rest } = {}) => {
    const principal = aPrincipal(resource, tags, rest);
    const requests = new ClusterRequests(
      { config, account: cluster.account, deployment: "test" },
      { ...cluster, nodes: [] },
    );
    const [settings, principalKey, now] = [settingsFor(config, cluster), principalKeyOf(principal), NOW + hours * HOUR];
    const decision = decide({
      config,
      settings,
      requests,
      principalKey,
      lookup: lookup ?? principal,
      claims,
      timeLimits: memory,
      now,
    });
    claims = [{ principal, grants: grantsOf(decision) }];
    memory = decision.timeLimits.memory;
    return { ...decision, said: decision.answers.map(({ word, verdict }) => `${word} ${verdict.reason}`) };
  };
}

test("tags are denied by default, and a denied word does not stop the others", () => {
  expect(ruleInput(allowing())({ [KEY]: "view" }).said).toEqual(["view NotAllowed"]);
  expect(ruleInput(allowing('access: "edit:web"'))({ [KEY]: "view:web+api admin:web" }).said).toEqual([
    "view:web InPlace",
    "view:api NotAllowed",
    "admin:web NotAllowed",
  ]);
});

test.each([
  ["role/a", KEY, "group:system:masters", "ReservedGroup"],
  ["role/a", KEY, "group:lanyard:cluster-admin", "ReservedGroup"],
  ["role/lanyard-production-reconcile", KEY, "view", "OwnRole"],
  ["role/aws-service-role/eks.amazonaws.com/a", KEY, "view", "ServiceLinkedRole"],
  ["user/a", "lanyard/pod/prod", "a/b", "NotARole"],
])("no rule lets %s have %s = %s", (resource, key, word, reason) => {
  const config = allowing('access: [cluster-admin, "group:*"], pod: "*/*"');
  expect(ruleInput(config, resource)({ [key]: word }).said).toEqual([`${word} ${reason}`]);
});

test("nothing is granted on a cluster that the file does not match", () => {
  const { said } = ruleInput(allowing("access: view"))({ "lanyard/access/dev": "view" }, { cluster: aCluster("dev") });
  expect(said).toEqual(["view ClusterNotManaged"]);
});

test("a cluster's tag needs a rule and a standing grant does not", () => {
  const config = configOf(`clusters: [{ match: { name: prod } }]
grants: [{ principal: group/Auditors, clusters: { name: prod }, access: view }]`);
  const cluster = aCluster("prod", { "lanyard/grant/user/ana": "admin" });
  const ask = (groups) => ruleInput(config, "user/ana")({}, { cluster, groups }).said;
  expect([ask(["auditors"]), ask([])]).toEqual([["admin NotAllowed", "view InPlace"], ["admin NotAllowed"]]);
});

test("a grant to a role that is missing, or on another path, is pending", () => {
  const config = configOf(`clusters: [{ match: { name: prod } }]
grants: [{ principal: role/ops/ana, clusters: { name: prod }, access: view }]`);
  expect(ruleInput(config)({}).said).toEqual(["view PrincipalNotFound"]);
  expect(ruleInput(config)({}, { lookup: "missing" }).said).toEqual(["view PrincipalNotFound"]);
});

test("one rule with trust: check keeps Lanyard out of the trust policy", () => {
  const decision = ruleInput(allowing('pod: "a/*"', 'pod: "a/b", trust: check'))({ "lanyard/pod/prod": "a/b a/c" });
  expect(grantsOf(decision).map(({ trust }) => trust)).toEqual(["check", "manage"]);
});

test("a tightened rule is told apart from a removed tag, so that only it can be held for approval", () => {
  const endedByConfig = (tags, config) => {
    const ask = ruleInput(allowing("access: edit"));
    ask({ [KEY]: "edit" });
    return ask(tags, { config }).endedByConfig.length;
  };
  expect([endedByConfig({ [KEY]: "edit" }, allowing("access: view")), endedByConfig({})]).toEqual([1, 0]);
});

describe("a tag that can no longer be read", () => {
  test.each([
    ["keeps what it granted", { hours: 1 }, ["edit KeptWhileInvalid"]],
    ["still expires", { hours: 2 }, []],
    ["keeps nothing that the rules no longer allow", { config: allowing("access: view") }, []],
    ["passes nothing to a remade role", { id: "AROASECOND" }, []],
  ])("%s", (_, later, kept) => {
    const ask = ruleInput(allowing("access: edit"));
    ask({ [KEY]: `edit ${until(2)}` });
    expect(ask({ [KEY]: "edti" }, later).said).toEqual(["edti UnreadableTag", ...kept]);
  });
});

describe("under maxDuration", () => {
  const admin = (hours, key = KEY) => ({ [key]: `admin ${until(hours)}` });
  const limited = allowing("access: admin, maxDuration: 8h");
  const cooling = allowing("access: admin, maxDuration: 8h, cooldown: 4h");

  test("a tag needs an end, and stops at it", () => {
    const ask = ruleInput(limited);
    expect(ask({ [KEY]: "admin" }).said).toEqual(["admin UntilRequired"]);
    expect([0, 7.99, 8].flatMap((hours) => ask(admin(8), { hours }).said)).toEqual([
      "admin InPlace",
      "admin InPlace",
      "admin Expired",
    ]);
  });

  test("a tag that asks for too long does not become good by waiting", () => {
    const ask = ruleInput(limited);
    expect([0, 5].flatMap((hours) => ask(admin(9), { hours }).said)).toEqual(["admin TooLong", "admin TooLong"]);
  });

  test("another rule without a limit frees only the words that it allows", () => {
    const config = allowing("access: admin, maxDuration: 8h", "access: view");
    expect(ruleInput(config)({ [KEY]: "view edit" }).said).toEqual(["view InPlace", "edit UntilRequired"]);
  });

  test("a renewal is granted and counted when there is no cooldown", () => {
    const ask = ruleInput(limited);
    expect(ask(admin(8)).timeLimits.renewed.size).toBe(0);
    const { said, timeLimits } = ask(admin(15), { hours: 7 });
    expect([said, [...timeLimits.renewed].map(({ renewals }) => renewals)]).toEqual([["admin InPlace"], [1]]);
  });

  test("a cooldown refuses a renewal, keeps the time already given, and then ends", () => {
    const ask = ruleInput(cooling);
    ask(admin(8));
    const renewal = ask(admin(15), { hours: 7 });
    expect([renewal.said, grantsOf(renewal)[0].until]).toEqual([["admin KeptUntilWindowEnds"], NOW + 8 * HOUR]);
    const waiting = ask(admin(15), { hours: 9 });
    expect([waiting.said, waiting.timeLimits.reopensAt]).toEqual([["admin Cooldown"], NOW + 12 * HOUR]);
    expect(ask(admin(15), { hours: 12 }).said).toEqual(["admin InPlace"]);
  });

  test("a cooldown allows more time within the limit, and a new label does not escape it", () => {
    const ask = ruleInput(cooling);
    ask(admin(2));
    expect(ask(admin(8), { hours: 1 }).said).toEqual(["admin InPlace"]);
    ask({}, { hours: 6 });
    expect(ask(admin(14, "lanyard/access.again/prod"), { hours: 7 }).said).toEqual(["admin Cooldown"]);
  });
});

test("a tag that reaches no ready cluster still has an answer", () => {
  const tags = {
    [KEY]: "view",
    "lanyard/access/new": "view",
    "lanyard/access/none": "view",
    "lanyard/access/past": `view ${until(-1)}`,
    "lanyard/acess/prod": "view",
  };
  const clusters = [
    { ...aCluster(), ready: true },
    { ...aCluster("new"), ready: false },
  ];
  expect(statusesWithoutCluster(aPrincipal("role/a", tags), clusters, NOW, NOW).map(({ reason }) => reason)).toEqual([
    "ClusterNotReady",
    "ClusterNotFound",
    "Expired",
    "UnreadableTag",
  ]);
});

test("a PodRole cannot move a cluster tag's role, in an account that cannot be asked, to a path of its own", () => {
  const role = `${OTHER_ACCOUNT}:role/deploy`;
  const config = configOf(`clusters: [{ match: { name: prod } }]
allow: [{ principals: "${role}", clusters: { name: prod }, access: view }]`);
  const cluster = { ...aCluster("prod", { [`lanyard/grant/${role}`]: "view" }), nodes: [] };
  const meta = { kind: "PodRole", namespace: "web", name: "api" };
  const named = { account: OTHER_ACCOUNT, path: "/teams/web/", name: "deploy" };
  const request = { kind: "PodRole", serviceAccount: "api", method: "irsa", role: named };
  const { answers } = decide({
    ...{ config, settings: settingsFor(config, cluster), lookup: "unenrolled", claims: [], now: NOW },
    principalKey: principalKeyOf({ ...named, type: "role" }),
    requests: new ClusterRequests({ config, account: cluster.account, deployment: "test" }, cluster).including(
      resourceRequests([{ meta, granted: { meta, request } }], cluster),
    ),
  });
  expect(answers.map(({ word, verdict }) => `${word} ${verdict.reason}`)).toEqual([
    "web/api PrincipalNotFound",
    "view InPlace",
  ]);
});
