import { expect, test } from "vitest";
import { declaredRoles } from "../src/config/declared/pools.ts";
import { immovable, sameDeclared } from "../src/config/declared/specs.ts";
import { configOf, refusalOf } from "./support.ts";

const READ = '{ Statement: { Effect: Allow, Action: "s3:GetObject", Resource: "*" } }';
const EC2 = '{ Statement: { Effect: Allow, Action: "sts:AssumeRole", Principal: { Service: ec2.amazonaws.com } } }';
const PROFILE = "arn:aws:iam::111122223333:instance-profile/workers";
const BOUNDARY = "arn:aws:iam::111122223333:policy/fence";
const SECRET = "{ kubernetesSecret: { clusters: { name: prod }, namespace: ci } }";
const sized = (length) => READ.replace('"*"', `"arn:aws:s3:::${"b".repeat(length)}"`);
const policy = (statement) => `policies: { p: { document: { Statement: ${statement} } } }`;
const trusted = (principal) => `roles: { a: { trust: ${EC2.replace("Service: ec2.amazonaws.com", principal)} } }`;
const arns = (count) => Array.from({ length: count }, (_, n) => `"arn:aws:iam::aws:policy/P${n}"`);

test("keys become AWS's names after the prefix, and references follow them", () => {
  const { iam, grants } = configOf(`iam:
  prefix: team-
  boundary: ${BOUNDARY}
  trustPolicies: { ec2: ${EC2} }
  policies: { read: { document: ${READ} } }
  roles:
    reporter:
      name: Reporter
      trust: ec2
      policies: [read, "arn:aws:iam::aws:policy/ReadOnlyAccess"]
      maxSessionDuration: 2h
      grants: [{ clusters: { name: prod }, pod: reports/api }]
  users:
    auditor:
    robot: { accessKey: true, loginProfile: false }
  groups: { auditors: { users: auditor } }`);
  expect(iam).toMatchObject({ mode: "observe", path: "/lanyard/" });
  expect(iam.policies[0]).toMatchObject({ name: "team-read", document: { Version: "2012-10-17" } });
  expect(iam.roles[0]).toMatchObject({
    name: "Reporter",
    policies: ["arn:aws:iam::aws:policy/ReadOnlyAccess", "team-read"],
    maxSessionDuration: 7200,
    boundary: BOUNDARY,
    trust: { Statement: [{ Effect: "Allow", Principal: { Service: ["ec2.amazonaws.com"] } }] },
  });
  expect(iam.users.map(({ accessKey, loginProfile }) => [accessKey, loginProfile])).toEqual([
    [undefined, undefined],
    [{}, undefined],
  ]);
  expect(iam.groups[0].users).toEqual(["team-auditor"]);
  expect(grants[0].principal).toEqual({ type: "role", path: "/lanyard/", name: "Reporter", declared: true });
});

test("a policy pasted as JSON, with an unquoted account id, is read", () => {
  const { iam } = configOf(`iam:
  roles:
    a:
      trust:
        {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": 012345678901}}]}`);
  expect(iam.roles[0].trust.Statement[0].Principal).toEqual({ AWS: ["012345678901"] });
});

test("a condition's values reach IAM as they were typed", () => {
  const Condition = `{ "ForAnyValue:StringEqualsIfExists": { a: [012345678901, 1.10, 1e3, 0x1F, 2027-01-31, no] } }`;
  const { iam } = configOf(
    `iam:\n  ${policy(`{ Effect: Deny, Action: "*", Resource: "*", Condition: ${Condition} }`)}`,
  );
  expect(iam.policies[0].document.Statement[0].Condition).toEqual({
    "ForAnyValue:StringEqualsIfExists": { a: ["012345678901", "1.10", "1e3", "0x1F", "2027-01-31", "no"] },
  });
});

test("a node pool gets a role named after its region, unless it brings an instance profile", () => {
  const { iam } = configOf(
    `iam: { nodePools: { gpu: { policies: [${arns(1)}] }, own: { instanceProfile: "${PROFILE}" } } }`,
  );
  const [role, ...others] = declaredRoles(iam, "cn-north-1");
  expect([role.name, others]).toEqual(["cn-north-1-gpu", []]);
  expect(role.policies).toContain("arn:aws-cn:iam::aws:policy/AmazonEKSWorkerNodePolicy");
  expect(role.policies).toContain("arn:aws:iam::aws:policy/P0");
});

test.each(
  [
    ["roles: { a: { policies: [raed] } }\n  policies: { read: { document: READ } }", 'Did you mean "read"?'],
    ["roles: { a: { policies: [constructor] } }", "is not declared under iam.policies"],
    ['roles: { a: { policies: ["arn:aws:iam::aws:role/x"] } }', "not the ARN of a policy"],
    [`roles: { a: { policies: [${arns(26)}] } }`, "at most 25"],
    [`groups: { a: { policies: [${arns(11)}] } }`, "at most 10"],
    ["groups: { a: { users: [nobody] } }", "not declared under iam.users"],
    ["roles: { a: { trust: ec2 } }", "not declared under iam.trustPolicies"],
    ["roles: { a: { trust: READ } }", "needs a Principal"],
    ["roles: { a: { trust: {} } }", "Statement: It is required"],
    ["roles: { a: { trust: { Statment: [] } } }", 'Did you mean "Statement"?'],
    [trusted("AWS: deployer"), '"deployer" is not an account id, or the ARN'],
    [trusted('AWS: "arn:aws:iam::111122223333:role/*"'), "with no * in it"],
    [trusted("Service: ec2"), "such as ec2.amazonaws.com"],
    [trusted(""), "Principal: It must not be empty"],
    ['roles: { "a b": {} }', "not a name that IAM allows"],
    [`roles: { ${"r".repeat(65)}: {} }`, "the limit is 64"],
    ["roles: { api: {}, API: {} }", "also the name of api"],
    ["roles: { lanyard-production-tick: {} }", "Lanyard's own role"],
    ["roles: { a: { maxSessionDuration: 60 } }", "from 3600 to 43200"],
    ["roles: { a: { maxSessionDuration: soon } }", "from 3600 to 43200"],
    ['roles: { a: { tags: { team: "a,b" } } }', "only letters, digits"],
    ["roles: { a: { tags: { lanyard/owner: me } } }", "reserved"],
    [`roles: { a: { boundary: "${BOUNDARY}2" } }\n  boundary: ${BOUNDARY}`, "same as iam.boundary"],
    [`users: { a: { inlinePolicies: { p: ${sized(2048)} } } }`, "limit is 2048"],
    [`policies: { p: { document: ${sized(6144)} } }`, "limit is 6144"],
    ["policies: { p: {} }", "document: It is required"],
    ["policies: { p: { document: EC2 } }", "Only a trust policy has a Principal"],
    [policy("[]"), "must not be empty"],
    [policy('{ Action: "s3:*", Resource: "*" }'), "Effect: It is required"],
    [policy('{ Effect: Allow, Action: GetObject, Resource: "*" }'), "service:Name"],
    [policy('{ Effect: Allow, Action: "s3:*", Resource: reports }'), "* or an ARN"],
    [policy('{ Effect: Allow, Action: "s3:*" }'), "one of Resource and NotResource"],
    [policy('[&s { Sid: A, Effect: Allow, Action: "*", Resource: "*" }, *s]'), "used twice"],
    [policy('{ Effect: Deny, Action: "*", Resource: "*", Condition: { StringEqual: { a: b } } }'), '"StringEquals"?'],
    [policy('{ Effect: Allow, Action: "*", Resource: "arn:aws:s3:::a–b" }'), "only Latin-1"],
    ["path: lanyard", "a slash at both ends"],
    ["path: /aws-service-role/x/", "AWS keeps this path"],
    [`policies: { fence: { document: READ } }\n  path: /\n  boundary: ${BOUNDARY}`, "may never change"],
    [`users: { a: {} }\n  groups: { ${arns(11).map((_, n) => `g${n}: { users: a }`)} }`, "in 11 groups"],
    [`users: { a.b: { accessKey: ${SECRET} }, a_b: { accessKey: ${SECRET} } }`, "ci/a-b-accesskey is also the Secret"],
    [`users: { a: { accessKey: ${SECRET.replace("ci", "c.i")} } }`, "not a namespace"],
    ["nodePools: { a: { name: gpu }, b: { name: gpu, region: eu-west-1 } }", "also the name of a"],
    [`nodePools: { a: { instanceProfile: "${PROFILE}", name: workers } }`, "not both"],
    [`nodePools: { a: { instanceProfile: "${PROFILE}", policies: [${arns(1)}] } }`, "not both"],
    ["nodePools: { a: { region: eu-west-1 } }\n  roles: { eu-west-1-a: {} }", "also the name of"],
  ].map(([body, cause]) => [cause, body.replace("READ", READ).replace("EC2", EC2)]),
)("%s is said at its line", (cause, body) => {
  const message = refusalOf(`version: 1\niam:\n  mode: observe\n  ${body}`, "iam.yaml");
  expect(message).toMatch(/^iam.yaml:4: iam\./);
  expect(message).toContain(cause);
});

test("a fault inside a long document is said at its own line", () => {
  const text = `version: 1
iam:
  roles:
    a:
      trust:
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principle: { Service: ec2.amazonaws.com }`;
  expect(refusalOf(text)).toMatch(/^lanyard.yaml:9: .*Did you mean "Principal"/);
});

test("a declared resource differs by its meaning, and cannot be moved or renamed", () => {
  const statement = { Effect: "Allow", Action: "s3:GetObject", Resource: "*" };
  const spec = { name: "a", path: "/lanyard/", description: "", document: { Statement: statement } };
  expect(sameDeclared(spec, { ...spec, retain: true, document: { Statement: [statement] } })).toBe(true);
  expect(sameDeclared(spec, { ...spec, document: { Statement: { ...statement, Effect: "Deny" } } })).toBe(false);
  expect([spec, { ...spec, path: "/b/" }, { ...spec, name: "A" }].map((other) => immovable(spec, other))).toEqual([
    undefined,
    expect.stringContaining("cannot move"),
    expect.stringContaining("cannot rename"),
  ]);
});
