import { describe, expect, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";
import { podRoleName } from "../src/config/pod-roles.ts";
import { workloadsOn } from "../src/policy/workloads.ts";
import { eksctl, imported, saying } from "./import-sources.ts";

const DEPLOYMENT = "111122223333:us-east-1:production";
const ALL = 'clusters: { name: "*" }';

const load = (...entries) =>
  loadConfig(`version: 1\nclusters: [{ match: { name: "*" } }]\nworkloads:\n  ${entries.join("\n  ")}\n`);

function aCluster(name, region = "us-east-1") {
  return { arn: `arn:aws:eks:${region}:111122223333:cluster/${name}`, account: "111122223333", region, name, tags: {} };
}

const on = (name, ...entries) => workloadsOn({ ...load(...entries), deployment: DEPLOYMENT }, aCluster(name));

test("names are readable, fit IAM, and differ wherever the cluster, the key or the deployment does", () => {
  const long = "x".repeat(99);
  const names = [
    podRoleName(DEPLOYMENT, aCluster("prod"), "dns", "workloads"),
    podRoleName(DEPLOYMENT, aCluster("Prod"), "dns", "workloads"),
    podRoleName(DEPLOYMENT, aCluster("prod", "eu-west-1"), "dns", "workloads"),
    podRoleName(`${DEPLOYMENT}2`, aCluster("prod"), "dns", "workloads"),
    podRoleName(DEPLOYMENT, aCluster("a-b"), "c", "workloads"),
    podRoleName(DEPLOYMENT, aCluster("a"), "b-c", "workloads"),
    podRoleName(DEPLOYMENT, aCluster(`${long}a`), `é ${long}`, "workloads"),
    podRoleName(DEPLOYMENT, aCluster(`${long}b`), `é ${long}`, "workloads"),
  ];
  // Roles in the field have this name: it must never change.
  expect(names[0]).toBe("prod-dns-aa33d791d582");
  expect(new Set(names.map((name) => name.toLowerCase())).size).toBe(names.length);
  expect(names.filter((name) => !/^[\w+=,.@-]{1,64}$/.test(name))).toEqual([]);
});

test("each and the cluster fill every text, condition keys too, and IAM's variables pass through", () => {
  const statement = `{ Effect: Allow, Action: "s3:*", Resource: "arn:{partition}:s3:::{namespace}/\${aws:userid}" }`;
  const { workloads } = on(
    "prod",
    `"{team}-api": { each: { team: [ads, pay] }, ${ALL}, serviceAccount: "{team}/api", statements: ${statement} }`,
    `scaler: { ${ALL}, preset: Cluster-Autoscaler, method: IRSA }`,
  );
  expect(workloads.map(({ key, word }) => `${key} ${word.kind}`)).toEqual([
    "ads-api pod",
    "pay-api pod",
    "scaler irsa",
  ]);
  expect(workloads[1].role.statements[0].Resource).toEqual([`arn:aws:s3:::pay/\${aws:userid}`]);
  expect(JSON.stringify(workloads[2].role.statements)).toMatch(/ResourceTag\/[\w./-]+\/prod"/);
});

test("on one cluster, a workload that cannot be filled in or that wants a taken service account blocks no other", () => {
  const { workloads, problems } = on(
    "prod_1",
    `a: { ${ALL}, serviceAccount: "{cluster}/api" }`,
    `b: { ${ALL}, serviceAccount: web/api }`,
    `c: { ${ALL}, serviceAccount: web/api, method: irsa }`,
  );
  expect(workloads.map(({ key }) => key)).toEqual(["b"]);
  expect(problems.map(({ message }) => message)).toEqual(saying("line 4 of", "The workload b already has web/api"));
});

const WIDE = `[${Array(200).fill('{ Effect: Allow, Action: "s3:GetObject", Resource: "arn:aws:s3:::a/*" }')}]`;

test.each([
  ["preset: external-dns", /:4: workloads\.a: .*needs with\.hostedZones/],
  ["preset: extrnal-dns", /Did you mean "external-dns"/],
  ["preset: pganalyze, with: { databases: orders }", /needs serviceAccount/],
  ["serviceAccount: web/*", /serviceAccount/],
  ['serviceAccount: "web/a web/b"', /one service account/],
  ["serviceAccount: web/a, with: { x: y }", /only to a preset/],
  ['serviceAccount: web/a, statements: [{ Effect: Allow, Action: "s3:*" }]', /statements\[0\]: .*Resource/],
  [`serviceAccount: web/a, statements: ${WIDE}`, /IAM's limit is 10240/],
  ["serviceAccount: web/a, policies: [ReadOnlyAccess]", /not the ARN of a policy/],
  ['preset: vpc-cni, targetRole: "arn:aws:iam::444455556666:role/x"', /that role's permissions alone/],
])("a faulty workload is refused with its cause (%#)", (fields, message) => {
  expect(() => load(`a: { ${ALL}, ${fields} }`)).toThrow(message);
});

describe("import from eksctl", () => {
  const account = (name, rest) => ({ metadata: { name, namespace: "kube-system" }, ...rest });
  const importing = (...serviceAccounts) => imported([eksctl({ iam: { serviceAccounts } })]);
  const CNI = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy";
  const FSX = "arn:aws:iam::aws:policy/AmazonFSxFullAccess";

  test("the add-on itself gets its preset, and anything else keeps its policies", () => {
    const { file, notes } = importing(
      account("my-cluster-autoscaler", { wellKnownPolicies: { autoScaler: true }, roleName: "scaler" }),
      account("aws-node", { attachPolicyARNs: [CNI] }),
      account("backup", { attachPolicyARNs: [FSX], permissionsBoundary: "arn:aws:iam::111122223333:policy/a/b" }),
    );
    const common = { clusters: { name: "prod" }, method: "irsa" };
    expect(file.workloads).toEqual({
      "my-cluster-autoscaler": {
        ...common,
        preset: "cluster-autoscaler",
        serviceAccount: "kube-system/my-cluster-autoscaler",
      },
      "aws-node": { ...common, preset: "vpc-cni", serviceAccount: "kube-system/aws-node" },
      backup: { ...common, policies: [FSX], boundary: "a/b", serviceAccount: "kube-system/backup" },
    });
    expect(notes.join()).toContain("The preset cluster-autoscaler may allow less");
  });

  test("a value that the preset needs is named, with an entry that loads once it is filled in", () => {
    const { file, notes } = importing(account("external-dns", { wellKnownPolicies: { externalDNS: true } }));
    expect(file.workloads).toBeUndefined();
    const [, entry] = /Fill in with\.hostedZones, .*?`(.*?)`/.exec(notes.join());
    expect(() => load(entry)).toThrow("needs with.hostedZones");
    expect(load(entry.replace("[]", "[Z0123456789ABCDEFGHIJ]")).config.workloads).toHaveLength(1);
  });

  test("braces in a policy never become a placeholder", () => {
    const Statement = [{ Effect: "Deny", Action: "s3:*", Resource: "arn:aws:s3:::a/{cluster}" }];
    const { file } = importing(account("a", { attachPolicy: { Statement } }));
    expect([file.workloads, Object.keys(file.iam.roles).length]).toEqual([undefined, 1]);
  });
});
