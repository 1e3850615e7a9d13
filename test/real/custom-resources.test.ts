/** The definitions and their ClusterRoles, on a real API server with stock kubectl. */

import { readFileSync } from "node:fs";
import { CUSTOM_KINDS, customResourceManifests, customResourceRoleName } from "@lanyard/deployment";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { addRoleWithEntry } from "../support/kubernetes-client.ts";
import { kubectl } from "../support/real/kubectl.ts";
import { RealCluster } from "../support/real/kubernetes.ts";
import { World } from "../support/world.ts";

const POD_ROLES = "/apis/lanyard.internal/v1/namespaces/web/podroles";
const OPERATOR_SAMPLE = readFileSync(
  new URL("../../packages/core/test/samples/operator.yaml", import.meta.url),
  "utf8",
);
const XRAY = "arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess";
const READ = { Effect: "Allow", Action: ["s3:GetObject"], Resource: ["arn:aws:s3:::data/web/*"] };

let world: World;
let real: RealCluster;
const yamlOf = (objects) => objects.map((object) => stringify(object)).join("---\n");
const run = (role, command, input = "") => real.kubectl({ role }, command, input);
const podRole = (name, spec) => ({
  apiVersion: "lanyard.internal/v1",
  kind: "PodRole",
  metadata: { name, namespace: "web" },
  spec,
});
const stating = (changes) => ({ statements: [{ ...READ, ...changes }] });

const GOOD = {
  api: { serviceAccount: "api", method: "irsa", statements: [READ], policies: [XRAY] },
  pasted: stating({ Action: "s3:Get*", Resource: "*", Condition: { Bool: { "aws:SecureTransport": true } } }),
  denying: { statements: [READ, { Effect: "Deny", NotAction: ["s3:*"], NotResource: READ.Resource }] },
  existing: { role: "role/teams/web/api", policies: [] },
  "existing-by-arn": { role: "arn:aws:iam::111122223333:role/api" },
  largest: { statements: Array.from({ length: 50 }, (_, index) => ({ ...READ, Sid: `${index}`.padEnd(128, "x") })) },
  bare: undefined,
};

const BAD = [
  [{ role: "role/api", statements: [READ] }, "Give either role, or statements and policies."],
  [{ role: "role/api", policies: [XRAY] }, "Give either role, or statements and policies."],
  [{ role: "role/teams/*" }, "Give one role"],
  [{ serviceAccount: "kube-system/aws-node" }, "one service account in this namespace"],
  [{ method: "oidc" }, 'supported values: "pod", "irsa"'],
  [{ policies: ["ReadOnlyAccess"] }, "Give a managed policy's whole ARN"],
  [{ statement: [READ] }, 'unknown field "spec.statement"'],
  [{ statements: Array(51).fill(READ) }, "must have at most 50 items"],
  [{ statements: Array(2).fill({ ...READ, Sid: "Read" }) }, "Two statements have the same Sid."],
  [stating({ Sid: "read-it" }), "A Sid holds only letters and digits."],
  [stating({ Effect: "Permit" }), 'supported values: "Allow", "Deny"'],
  [stating({ Effect: undefined }), "Effect: Required value"],
  [stating({ Action: undefined }), "Action: Required value"],
  [stating({ Resource: undefined }), "Resource: Required value"],
  [stating({ Action: [] }), "should have at least 1 items"],
  [stating({ Action: "GetObject" }), 'Action: Invalid value: "GetObject"'],
  [stating({ Resource: ["my-bucket"] }), 'Resource[0]: Invalid value: "my-bucket"'],
  [stating({ Action: undefined, NotAction: ["iam:*"] }), "An Allow cannot have NotAction or NotResource."],
  [stating({ Resource: undefined, NotResource: ["*"] }), "An Allow cannot have NotAction or NotResource."],
  [stating({ Effect: "Deny", NotAction: ["iam:*"] }), "must validate one and only one schema"],
  [stating({ Principal: { AWS: "*" } }), "A statement has no Principal"],
];

const SUCCESS = { code: 0, stderr: "" };

beforeAll(async () => {
  world = await World.start({}, { deployed: false });
  real = await RealCluster.create(world, "prod", { namespaces: ["web"] });
  await addRoleWithEntry(world, "prod", "root", { policy: "ClusterAdmin" });
  expect(await run("root", "apply -f -", yamlOf(customResourceManifests()))).toMatchObject(SUCCESS);
  expect(await run("root", "wait --for=condition=Established crd --all")).toMatchObject(SUCCESS);
});
afterAll(async () => {
  await real?.close();
  world.close();
});

test("good PodRoles apply, with defaults, and the answer shows in columns and to kubectl wait", async () => {
  const manifests = yamlOf(Object.entries(GOOD).map(([name, spec]) => podRole(name, spec)));
  expect(await run("root", "apply -f -", manifests)).toMatchObject(SUCCESS);
  const { spec, status } = await real.get(`${POD_ROLES}/bare`);
  expect([spec, status]).toEqual([{ method: "pod" }, { observedGeneration: -1 }]);
  expect((await real.get(`${POD_ROLES}/pasted`)).spec.statements).toEqual(GOOD.pasted.statements);

  const roleArn = "arn:aws:iam::111122223333:role/api";
  const ready = { type: "Ready", status: "True", reason: "Granted", message: "", lastTransitionTime: world.in(0) };
  const answer = { status: { observedGeneration: 1, roleArn, conditions: [ready] } };
  expect(await real.api("PATCH", `${POD_ROLES}/api/status`, answer)).toMatchObject({ status: 200, body: answer });
  expect(await run("root", "-n web wait --for=condition=Ready podrole/api")).toMatchObject(SUCCESS);
  expect((await run("root", "-n web get podrole api")).stdout).toMatch(
    new RegExp(`^NAME +READY +REASON +ROLE +AGE\napi +True +Granted +${roleArn} `),
  );
  expect((await run("root", "explain podrole.spec.statements")).stdout).toContain("An action, such as s3:GetObject");
});

test("each bad PodRole is refused with its message", async () => {
  for (const [spec, message] of BAD) {
    const { code, stderr } = await run("root", "apply -f -", stringify(podRole("bad", spec)));
    expect.soft([code, stderr]).toEqual([1, expect.stringContaining(message)]);
  }
});

test("the operator's manifests and status are stored unchanged, and a wrong type or field is refused", async () => {
  expect(await run("root", "apply -f -", OPERATOR_SAMPLE)).toMatchObject(SUCCESS);
  const pathOf = (kind, name) =>
    `/apis/aws-iam.redradrat.xyz/v1beta1/namespaces/web/${CUSTOM_KINDS.find((one) => one.kind === kind).plural}/${name}`;
  const ownStatus = {
    Role: { ReadAssumeRolePolicyVersion: "7" },
    User: { programmaticAccessCreated: true, programmaticAccessSecret: { name: "key", namespace: "web" } },
  };
  const manifests = parseAllDocuments(OPERATOR_SAMPLE).map((document) => document.toJS());
  expect(new Set(manifests.map(({ kind }) => kind)).size).toBe(6);
  for (const { kind, metadata, spec } of manifests) {
    const status = {
      state: "OK",
      message: "",
      lastSyncAttempt: "today",
      arn: "",
      observedGeneration: 1,
      ...ownStatus[kind],
    };
    const { body } = await real.api("PATCH", `${pathOf(kind, metadata.name)}/status`, { status });
    expect([body.spec, body.status]).toEqual([spec, status]);
  }
  expect((await run("root", "-n web get iamrole")).stdout).toMatch(/^reporter +OK +today/m);

  const role = (spec) => ({ ...manifests.find(({ kind }) => kind === "Role"), metadata: { name: "other" }, spec });
  const apply = (spec) => run("root", "apply -f -", stringify(role(spec)));
  expect((await apply({ addIRSAPolicy: "sure" })).stderr).toContain("must be of type boolean");
  expect((await apply({ addIrsaPolicy: true })).stderr).toContain('unknown field "spec.addIrsaPolicy"');
  expect(await apply({ maxSessionDuration: 3600, awsRoleName: "Other" })).toMatchObject(SUCCESS);
});

test("edit writes and view reads, by aggregation or a binding of their own, and neither writes status", async () => {
  const bound = {
    viewer: "view",
    editor: "edit",
    owner: "admin",
    "entry-viewer": customResourceRoleName("view"),
    "entry-editor": customResourceRoleName("edit"),
  };
  const rights = {};
  for (const [user, role] of Object.entries(bound)) {
    await real.post("/apis/rbac.authorization.k8s.io/v1/namespaces/web/rolebindings", {
      metadata: { name: user },
      roleRef: { kind: "ClusterRole", name: role },
      subjects: [{ kind: "User", name: user }],
    });
  }
  await addRoleWithEntry(world, "prod", "entry-editor", { policy: "Edit", namespaces: ["web"] });
  await addRoleWithEntry(world, "prod", "unbound", { policy: "Admin", namespaces: ["web"] });
  const manifest = stringify(podRole("team", GOOD.api));
  expect((await run("unbound", "apply -f -", manifest)).stderr).toContain("Forbidden");
  expect(await run("entry-editor", "apply -f -", manifest)).toMatchObject(SUCCESS);

  for (const user of Object.keys(bound)) {
    const allowed = new Set();
    for (const { group, plural: resource } of CUSTOM_KINDS) {
      const verbs = [];
      for (const what of ["list", "create", "delete", "patch status", "update status"]) {
        const [verb, subresource] = what.split(" ");
        const spec = { user, resourceAttributes: { verb, group, resource, subresource, namespace: "web" } };
        const { status } = await real.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec });
        if (status.allowed) verbs.push(what);
      }
      allowed.add(verbs.join());
    }
    rights[user] = [...allowed];
  }
  const [reads, writes] = [["list"], ["list,create,delete"]];
  expect(rights).toEqual({
    viewer: reads,
    editor: writes,
    owner: writes,
    "entry-viewer": reads,
    "entry-editor": writes,
  });
});

test("the sandbox takes the same definitions and good manifests", async () => {
  await world.createCluster("local", { namespaces: ["web"] });
  await addRoleWithEntry(world, "local", "local-root", { policy: "ClusterAdmin" });
  const podRoles = Object.entries(GOOD).map(([name, spec]) => podRole(name, spec));
  for (const input of [yamlOf(customResourceManifests()), yamlOf(podRoles), OPERATOR_SAMPLE])
    expect(await kubectl(world, "local", { role: "local-root" }, "apply -f -", input)).toMatchObject(SUCCESS);
  const { spec, status } = world.cluster("local").objects.get("podroles.lanyard.internal", "web", "bare");
  expect([spec, status]).toEqual([{ method: "pod" }, { observedGeneration: -1 }]);
});
