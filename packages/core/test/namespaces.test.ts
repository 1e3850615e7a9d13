import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";
import { decideResources } from "../src/namespaces/decide.ts";
import { readResource } from "../src/namespaces/read.ts";
import { apiVersionOf, RESOURCE_KINDS } from "../src/namespaces/types.ts";
import { matchedTagKeys } from "../src/policy/clusters.ts";
import { ACCOUNT, aCluster, OTHER_ACCOUNT, refusalOf } from "./support.ts";

const ISSUER = "oidc.eks.eu-west-1.amazonaws.com/id/ABC";
const PROVIDER = `arn:aws:iam::${ACCOUNT}:oidc-provider/${ISSUER}`;
const XRAY = "arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess";
const ALL_KINDS = ["PodRole", "Role", "Policy", "PolicyAttachment", "User", "Group"];

const RULE = {
  match: "web*",
  clusters: { name: "prod" },
  actions: ["s3:Get*"],
  resources: ["arn:{partition}:s3:::data/{namespace}/*"],
  policies: [XRAY],
  roles: ["role/teams/{namespace}/*"],
};
const OPERATOR = { ...RULE, kinds: ALL_KINDS, names: ["{namespace}_*", "app*"], trusts: ["ec2.amazonaws.com"] };

const fileOf = (rules, settings = "customResources: true") =>
  `version: 1\nclusters: [{ match: { name: "*" }, ${settings} }]\nnamespaces:\n${rules.map((rule) => `  - ${typeof rule === "string" ? rule : JSON.stringify(rule)}`).join("\n")}`;

function manifest(kind, id, spec, metadata = {}) {
  const [namespace, name] = id.split("/");
  return { apiVersion: apiVersionOf(kind), kind, metadata: { namespace, name, uid: id, ...metadata }, spec };
}

const decide = (rules, manifests, { settings, ...more } = {}) =>
  decideResources({
    config: loadConfig(fileOf(rules, settings)).config,
    cluster: aCluster(),
    oidcProvider: PROVIDER,
    reservedPaths: ["/made/"],
    resources: manifests.map((one) => readResource(one)),
    ...more,
  });

const stored = (decisions) => JSON.parse(JSON.stringify(decisions.flatMap(({ granted }) => granted ?? [])));
const reasons = (decisions) =>
  decisions.map(({ verdict, granted }) =>
    granted && verdict.state !== "granted" ? `${verdict.reason}, kept` : verdict.reason,
  );

const allow = (Action = "s3:GetObject", Resource = "arn:aws:s3:::data/web/a/*") => ({
  Effect: "Allow",
  Action,
  Resource,
});
const podRole = (spec, id = "web/api", metadata = {}) => manifest("PodRole", id, spec, metadata);
const trusting = (principal, conditions) => [{ effect: "Allow", principal, actions: ["sts:AssumeRole"], conditions }];
const role = (spec = { addIRSAPolicy: true }, id = "web/app", metadata = {}) => manifest("Role", id, spec, metadata);
const policy = (id = "web/app", folder = "web") =>
  manifest("Policy", id, {
    statement: [{ effect: "Allow", actions: ["s3:GetObject"], resources: [`arn:aws:s3:::data/${folder}/*`] }],
  });
const attachment = (target = {}, from = {}, id = "web/app") =>
  manifest("PolicyAttachment", id, {
    policy: { name: "app", ...from },
    target: { type: "Role", name: "app", ...target },
  });

describe("a PodRole", () => {
  test("within its rule is granted, in a form that is the same after it has been stored", () => {
    const decisions = decide([{ ...RULE, boundary: "tight" }], [podRole({ statements: [allow()], policies: [XRAY] })]);
    expect(decisions[0].granted).toStrictEqual({
      meta: { kind: "PodRole", namespace: "web", name: "api", uid: "web/api" },
      request: {
        kind: "PodRole",
        serviceAccount: "api",
        method: "pod",
        statements: [{ Effect: "Allow", Action: ["s3:GetObject"], Resource: ["arn:aws:s3:::data/web/a/*"] }],
        policies: [XRAY],
      },
      boundary: "tight",
    });
  });

  test.each([
    [{ statements: [{ Effect: "Deny", NotAction: "s3:*", Resource: "*" }] }, "InPlace"],
    [
      { statements: [{ Effect: "Allow", NotAction: "s3:GetObject", Resource: "arn:aws:s3:::data/web/a" }] },
      "BeyondRule",
    ],
    [
      { statements: [{ Effect: "Allow", Action: "s3:GetObject", NotResource: "arn:aws:s3:::data/web/a" }] },
      "BeyondRule",
    ],
    [{ statements: [{ ...allow(), Principal: "*" }] }, "InvalidResource"],
    [{ statements: [allow("s3:GetObject", "arn:aws:s3:::data/web-eu/a")] }, "BeyondRule"],
    [{ statements: [allow("s3:GetObject", "arn:aws:s3:::data/{namespace}/a")] }, "BeyondRule"],
    [{ role: "role/teams/web/api" }, "InPlace"],
    [{ role: `arn:aws:iam::${ACCOUNT}:role/teams/web/api` }, "InPlace"],
    [{ role: "role/api" }, "BeyondRule"],
    [{ role: "role/teams/web/sub/api" }, "BeyondRule"],
    [{ role: `${OTHER_ACCOUNT}:role/teams/web/api`, method: "irsa" }, "BeyondRule"],
    [{ role: "role/teams/web/lanyard-prod-reconcile" }, "OwnRole"],
    [{ role: "role/teams/web/*" }, "InvalidResource"],
    [{ role: "role/teams/web/api", policies: [XRAY] }, "InvalidResource"],
    [{ serviceAccount: "kube-system/aws-node" }, "InvalidResource"],
    [{ serviceAccount: "*" }, "InvalidResource"],
  ])("with %j is %s", (spec, reason) => {
    expect(reasons(decide([RULE], [podRole(spec)]))).toEqual([reason]);
  });

  test("cannot name what Lanyard made for another, however wide the rule", () => {
    const wide = { ...RULE, roles: ["role/**"], policies: [`arn:aws:iam::${ACCOUNT}:policy/*`] };
    const specs = [
      { role: "role/made/x" },
      { policies: [`arn:aws:iam::${ACCOUNT}:policy/made/x`] },
      { role: "role/a/x" },
    ];
    expect(specs.flatMap((spec) => reasons(decide([wide], [podRole(spec)])))).toEqual([
      "BeyondRule",
      "BeyondRule",
      "InPlace",
    ]);
  });

  test("is denied where no rule matches, or custom resources are off", () => {
    expect(reasons(decide([RULE], [podRole({}, "ads/api")]))).toEqual(["BeyondRule"]);
    expect(reasons(decide([RULE], [podRole({})], { cluster: aCluster("dev") }))).toEqual(["BeyondRule"]);
    expect(reasons(decide([RULE], [podRole({})], { settings: "customResources: no" }))).toEqual(["ClusterNotManaged"]);
  });

  test("needs one rule for each statement, and rules that share a boundary for the whole", () => {
    const queue = "arn:aws:sqs:eu-west-1:111122223333:web";
    const queues = { ...RULE, actions: ["sqs:*"], resources: [queue] };
    const both = podRole({ statements: [allow(), allow("sqs:SendMessage", queue)] });
    expect(reasons(decide([RULE, queues], [both]))).toEqual(["InPlace"]);
    expect(reasons(decide([RULE, queues], [podRole({ statements: [allow("sqs:SendMessage")] })]))).toEqual([
      "BeyondRule",
    ]);
    expect(decide([RULE, { ...queues, boundary: "tight" }], [both])[0].verdict.message).toContain(
      "different boundaries",
    );
  });
});

test("a denial names the statement, what is beyond the rule, and the rule's line and value", () => {
  const rule = { ...RULE, each: { team: ["ads", "web"] }, match: "{team}" };
  const statements = [allow(), { Sid: "Write", ...allow(["s3:GetObject", "s3:PutObject"]) }];
  expect(decide([rule], [podRole({ statements })])[0].verdict.message).toBe(
    'statements[1] (Write) asks for s3:PutObject, beyond the rule at line 4 (team: web). This rule would allow it: { match: "web", clusters: { name: "prod" }, actions: ["s3:GetObject","s3:PutObject"], resources: ["arn:aws:s3:::data/web/a/*"] }',
  );
});

test.each([
  podRole({ statements: [allow("sqs:*", "*")], policies: ["arn:aws:iam::aws:policy/ReadOnlyAccess"] }),
  podRole({ statements: [allow("s3:GetObject", `\${aws:SourceArn}`)] }),
  podRole({ role: "role/ops/ci" }),
  role({ assumeRolePolicy: trusting({ AWS: OTHER_ACCOUNT, Service: "lambda.amazonaws.com" }) }),
  policy("ads/app", "ads"),
])("the suggested rule grants the resource once it is pasted in: %#", (resource) => {
  const [, suggested] = decide([RULE], [resource])[0].verdict.message.split("would allow it: ");
  expect(reasons(decide([RULE, suggested], [resource]))).toEqual(["InPlace"]);
});

describe("what was granted", () => {
  const held = stored(decide([RULE], [podRole({ statements: [allow()] })]));
  const greedy = { statements: [allow("s3:*")] };
  const narrowed = { ...RULE, actions: ["s3:GetObjectAcl"] };

  test("stays through an edit that is denied or malformed, but not for a resource that was made again", () => {
    expect(stored(decide([RULE], [podRole(greedy)], { held }))).toEqual(held);
    expect(reasons(decide([RULE], [podRole({ statments: [] })], { held }))).toEqual(["InvalidResource, kept"]);
    expect(reasons(decide([RULE], [podRole(greedy, "web/api", { uid: "new" })], { held }))).toEqual(["BeyondRule"]);
  });

  test("goes when the rule is narrowed, even while the cluster cannot be read", () => {
    const unread = { held, unknownKinds: RESOURCE_KINDS };
    expect(stored(decide([RULE], [], unread))).toEqual(held);
    expect(reasons(decide([narrowed], [], unread))).toEqual(["BeyondRule"]);
    expect(reasons(decide([narrowed], [podRole(greedy)], { held }))).toEqual(["BeyondRule"]);
  });

  test("goes with the resource, though a finalizer keeps that listed", () => {
    expect(decide([RULE], [], { held })).toEqual([]);
    expect(decide([RULE], [podRole({}, "web/api", { deletionTimestamp: "2027-01-01T00:00:00Z" })], { held })).toEqual(
      [],
    );
  });

  test("is not displaced by a newcomer, for its service account or its place within the limit", () => {
    const [api, rival] = [podRole({}), podRole({ serviceAccount: "api", method: "irsa" }, "web/a")];
    expect(reasons(decide([RULE], [api, rival], { held }))).toEqual(["Taken", "InPlace"]);
    const one = [{ ...RULE, maxRoles: 1 }];
    const others = [podRole({}, "web/a"), podRole({ role: "role/teams/web/b" }, "web/b"), podRole({}, "web2/a")];
    expect(reasons(decide(one, [api, ...others], { held }))).toEqual([
      "NamespaceFull",
      "InPlace",
      "InPlace",
      "InPlace",
    ]);
    expect(reasons(decide([{ ...RULE, maxResources: 1 }], [api, others[1]], { held }))).toEqual([
      "InPlace",
      "NamespaceFull",
    ]);
    const emptyRoles = [held[0].meta];
    expect(reasons(decide(one, [api, others[0]], { emptyRoles }))).toEqual(["NamespaceFull", "InPlace"]);
    expect(reasons(decide(one, [others[0]], { held }))).toEqual(["NamespaceFull"]);
  });
});

describe("aws-iam-operator's kinds", () => {
  const shared = (principal) => manifest("AssumeRolePolicy", "web/app", { statement: trusting(principal) });
  const sharing = role({ assumeRolePolicyRef: { name: "app", namespace: "web" } });
  const EC2 = { Service: "ec2.amazonaws.com" };
  const everything = [
    attachment(),
    attachment({ type: "Group" }, {}, "web/group"),
    manifest("Group", "web/app", { users: [{ name: "app", namespace: "web" }] }),
    manifest("User", "web/app", { createProgrammaticAccess: true }),
    sharing,
    policy(),
    shared(EC2),
  ];

  test("are granted together, only where kinds has them, and stand when they are checked again", () => {
    const decisions = decide([OPERATOR], everything);
    expect(reasons(decisions)).toEqual(Array(7).fill("InPlace"));
    expect(decide([OPERATOR], [], { held: stored(decisions), unknownKinds: RESOURCE_KINDS })).toEqual(decisions);
    expect(stored(decide([RULE], everything))).toEqual([]);
  });

  test("a Group that names a deleted User keeps its other members and its policies", () => {
    const users = ["app", "app2"].map((name) => manifest("User", `web/${name}`));
    const group = manifest("Group", "web/app", { users: [{ name: "app" }, { name: "app2" }] });
    const rest = [users[0], group, policy(), attachment({ type: "Group" })];
    const decisions = decide([OPERATOR], rest, { held: stored(decide([OPERATOR], [...rest, users[1]])) });
    expect(reasons(decisions)).toEqual(["InPlace", "InPlace", "ReferenceMissing, kept", "InPlace"]);
    expect(decisions[2].granted.request.users.map(({ name }) => name)).toEqual(["app"]);
  });

  test("are read as Go saves them, and addIRSAPolicy passes over a reference as the operator does", () => {
    const none = { name: "", namespace: "" };
    const read = (kind, spec) => readResource(manifest(kind, "web/app", spec)).request;
    expect(
      read("Role", { addIRSAPolicy: true, assumeRolePolicy: null, assumeRolePolicyRef: none, awsRoleName: "" }),
    ).toMatchObject({ iamName: "app", trust: [] });
    expect(read("Role", { addIRSAPolicy: true, assumeRolePolicyRef: { name: "x" } })).not.toHaveProperty("trustFrom");
    expect(
      read("PolicyAttachment", { policy: none, externalPolicy: { arn: XRAY }, target: { type: "User", name: "u" } }),
    ).toEqual({
      kind: "PolicyAttachment",
      policy: XRAY,
      target: { kind: "User", namespace: "web", name: "u" },
    });
  });

  const sub = (operator, value) => ({ [operator]: { [`${ISSUER}:sub`]: value } });
  const podTags = { "aws:RequestTag/kubernetes-namespace": "web", "aws:RequestTag/eks-cluster-arn": aCluster().arn };
  const OWN = "system:serviceaccount:web:";

  test.each([
    [EC2, undefined, true],
    [{ AWS: "*" }, undefined, false],
    [{ AWS: ACCOUNT }, undefined, false],
    [{ ...EC2, AWS: OTHER_ACCOUNT }, undefined, false],
    [{ Federated: PROVIDER }, undefined, false],
    [{ Federated: PROVIDER }, sub("StringLike", `${OWN}*`), true],
    [{ Federated: PROVIDER }, sub("StringLike", "system:serviceaccount:web*"), false],
    [{ Federated: PROVIDER }, sub("StringEquals", [`${OWN}a`, "system:serviceaccount:ads:a"]), false],
    [{ Federated: PROVIDER }, sub("StringEqualsIfExists", `${OWN}a`), false],
    [{ Federated: PROVIDER }, sub("StringNotEquals", `${OWN}a`), false],
    [{ Federated: PROVIDER }, { StringLike: { [`${ISSUER}:sub`]: `${OWN}a`, [`${ISSUER}:SUB`]: "*" } }, false],
    [{ Federated: `${PROVIDER}D` }, { StringEquals: { [`${ISSUER}D:sub`]: `${OWN}a` } }, false],
    [{ Service: "pods.eks.amazonaws.com" }, { StringEquals: podTags }, true],
    [{ Service: "pods.eks.amazonaws.com" }, { StringEquals: { "aws:RequestTag/kubernetes-namespace": "web" } }, false],
  ])("whether a Role may trust %j with %j is %s", (principal, conditions, may) => {
    const decisions = decide([OPERATOR], [role({ assumeRolePolicy: trusting(principal, conditions) })]);
    expect(reasons(decisions)).toEqual([may ? "InPlace" : "BeyondRule"]);
  });

  test("a Role keeps its trust when the shared policy is widened too far, and loses it when that is deleted", () => {
    const held = stored(decide([OPERATOR], [sharing, shared(EC2)]));
    const widened = decide([OPERATOR], [sharing, shared({ AWS: "*" })], { held });
    expect([reasons(widened)[1], stored(widened)[1]]).toEqual(["BeyondRule, kept", held[1]]);
    expect(reasons(decide([OPERATOR], [sharing], { held }))).toEqual(["ReferenceMissing"]);
  });

  test("a name must be in names or adopts, after the prefix, and stays with the first to ask", () => {
    const named = (awsRoleName, id, creationTimestamp) =>
      role({ addIRSAPolicy: true, awsRoleName }, id, { creationTimestamp });
    const rules = [{ ...OPERATOR, adopts: ["role/old-api"] }];
    const of = (name, settings) => decide(rules, [named(name)], { settings })[0];
    expect(reasons(["web_a", "web2_a", "web_*", "old-web"].map((name) => of(name)))).toEqual([
      "InPlace",
      "BeyondRule",
      "InvalidResource",
      "BeyondRule",
    ]);
    expect(of("api", "customResources: true, resourcePrefix: old-").granted).toMatchObject({
      adoptable: true,
      request: { iamName: "old-api" },
    });
    expect(of("web_a").granted.adoptable).toBeUndefined();
    const rivals = decide(rules, [
      named("app", "web/a", "2027-01-02T00:00:00Z"),
      named("APP", "web2/a", "2027-01-01T00:00:00Z"),
    ]);
    expect(rivals.map(({ meta, verdict }) => `${meta.namespace} ${verdict.reason}`)).toEqual([
      "web2 InPlace",
      "web Taken",
    ]);
  });

  test("a reference crosses namespaces only by a rule, and never carries more than the holder's rule", () => {
    const last = (rules, resources) => decide(rules, resources).at(-1).verdict;
    const crossing = { ...OPERATOR, references: ["web*"] };
    const common = { ...crossing, resources: ["arn:aws:s3:::data/common/*"] };
    const borrow = (folder) => [role(), policy("web2/app", folder), attachment({}, { namespace: "web2" })];
    expect(last([{ ...common, references: [] }], borrow("common")).message).toMatch(/^The reference to Policy app/);
    expect(last([common], borrow("common")).reason).toBe("InPlace");
    expect(last([crossing], borrow("web2")).reason).toBe("BeyondRule");
    const lend = [role(undefined, "web2/app"), policy(), attachment({ namespace: "web2" })];
    expect(last([crossing], lend).message).toMatch(/^A Role in web2 would get this policy/);
    const group = manifest("Group", "web/app", { users: [{ name: "app", namespace: "web2" }] });
    const throughGroup = [manifest("User", "web2/app"), group, policy(), attachment({ type: "Group" })];
    expect(last([crossing], throughGroup).message).toMatch(/^A User in web2 would get this policy/);
  });

  test("an attachment cannot bring one rule's permissions under another's boundary, or to another kind", () => {
    const bare = { ...OPERATOR, actions: [], resources: [] };
    const resources = [role(), policy(), attachment()];
    expect(reasons(decide([bare, { ...OPERATOR, boundary: "tight" }], resources)).at(-1)).toBe("BeyondRule");
    expect(reasons(decide([bare, { ...OPERATOR, kinds: ["Policy", "PolicyAttachment"] }], resources)).at(-1)).toBe(
      "BeyondRule",
    );
  });
});

describe("reading", () => {
  const deep = Array.from({ length: 9000 }).reduce((inner) => [inner], []);

  test.each([
    [
      podRole({ statements: [{ ...allow(), Conditon: {} }] }),
      'spec.statements[0]: Unknown key "Conditon". Did you mean "Condition"?',
    ],
    [
      manifest("Policy", "web/a", { statement: [{ effect: "Allow", actions: ["x"], resources: ["*"] }] }),
      "spec.statement[0].actions[0]: An action",
    ],
    [podRole({ statements: Array(200).fill(allow()) }), "IAM allows 10240"],
    [podRole({ statements: Array(2000).fill(allow()) }), "the limit is 32768"],
    [podRole({ statements: [allow("s3:GetObject", `arn${":".repeat(9000)}\nx`)] }), "A resource is * or an ARN."],
    [podRole({ statements: deep }), "levels deep"],
    [podRole(JSON.parse('{"statements":[{"Condition":{"Bool":{"__proto__":true}}}]}')), "__proto__"],
    [podRole("text"), "spec: It must be a mapping."],
  ])("a malformed resource gets its own message, and blocks no other: %#", (malformed, message) => {
    const decisions = decide([OPERATOR], [malformed, podRole({}, "web/z")]);
    expect([decisions[0].verdict.message, decisions[1].verdict.reason]).toEqual([
      expect.stringContaining(message),
      "InPlace",
    ]);
  });

  test("other people's objects are passed over, and a manifest that cannot be named says why", () => {
    expect(readResource({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role" })).toBeUndefined();
    expect(readResource({ ...podRole({}), kind: "Podrole" }).problem).toContain('Did you mean "PodRole"?');
    expect(readResource(podRole({}, "*/api")).problem).toContain("metadata.namespace");
    expect(readResource({ ...podRole({}), metadata: { name: "api" } }, "web").meta.namespace).toBe("web");
  });

  test("no spec makes it throw", () => {
    const keys = [
      "statements",
      "statement",
      "assumeRolePolicy",
      "policy",
      "target",
      "users",
      "role",
      "Effect",
      "effect",
      "name",
      "type",
      "toString",
    ];
    const spec = fc.object({
      key: fc.constantFrom(...keys),
      maxKeys: 2,
      maxDepth: 3,
      values: [fc.jsonValue({ maxDepth: 0 }), fc.constant("Allow")],
    });
    fc.assert(
      fc.property(
        fc.constantFrom(...RESOURCE_KINDS),
        spec,
        (kind, one) => readResource(manifest(kind, "web/a", one)).meta.kind === kind,
      ),
      { seed: 15, numRuns: 1000 },
    );
    for (const odd of [{ method: { toString: 1 } }, { statements: [{ Effect: { toString: 1 } }] }]) {
      expect(readResource(podRole(odd))).toHaveProperty("problem");
    }
    expect(readResource(role({ addIRSAPolicy: { toString: 1 } }))).toHaveProperty("problem");
  });
});

describe("the section", () => {
  test.each([
    [{ resources: [] }, "namespaces[0].actions: It needs resources."],
    [{ resources: ["arn:aws:s3:*"] }, "all six parts"],
    [{ kinds: ["Role"] }, "the rule needs names"],
    [{ kinds: ["Rol"] }, 'Did you mean "Role"?'],
    [{ match: "{namespace}" }, "has no value until the namespaces are chosen"],
    [{ names: ["{team}_*"] }, "{team} has no value here"],
  ])("refuses %j", (change, message) => {
    expect(refusalOf(fileOf([{ ...RULE, ...change }]))).toContain(message);
  });

  test("needs the Kubernetes API, leaves the digest alone while unused, and has its cluster tags pinned", () => {
    expect(refusalOf(fileOf([], "customResources: true, kubernetesApi: false"))).toContain(
      "only through the Kubernetes API",
    );
    expect(loadConfig(fileOf([], "customResources: false")).digest).toBe(
      loadConfig('version: 1\nclusters: [{ match: { name: "*" } }]').digest,
    );
    expect(matchedTagKeys(loadConfig(fileOf([{ ...RULE, clusters: { tags: { env: "prod" } } }])).config)).toEqual([
      "env",
    ]);
  });

  test.each([
    [{}],
    [{ actions: ["iam:*"] }, "change IAM"],
    [{ actions: ["IAM:pass*"] }, "hand a role"],
    [{ actions: ["iam:GetRole"], resources: ["*"] }],
    [{ actions: ["sts:AssumeRole"], resources: ["*"] }, "assume any role"],
    [{ actions: ["sts:*"], resources: ["arn:aws:iam::{account}:role/*"] }, "assume any role"],
    [{ actions: ["sts:AssumeRole"], resources: ["arn:aws:iam::{account}:role/{namespace}/*"] }],
    [{ match: "*" }, "kube-system"],
    [{ policies: ["arn:aws:iam::aws:policy/*"] }, "AdministratorAccess"],
    [{ roles: ["role/**"] }, "any such role"],
    [{ trusts: ["arn:aws:iam::*:root"] }, "other people's accounts"],
    [{ resources: ["arn:aws:s3:::acme-{namespace}-*"] }, "web also reaches what belongs to web-x"],
    [{ names: ["*-{namespace}"] }, "belongs to x-web"],
    [
      { each: { team: ["ads", "ads-eu"] }, match: "{team}", resources: ["arn:aws:s3:::{team}-*"] },
      "(team: ads) also reaches",
    ],
  ])("a rule with %j has the right warnings", (change, ...expected) => {
    const { warnings } = loadConfig(fileOf([{ ...OPERATOR, ...change }]));
    expect(warnings).toEqual(expected.map((text) => ({ line: 4, message: expect.stringContaining(text) })));
  });
});
