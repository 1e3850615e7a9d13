import fc from "fast-check";
import { expect, test } from "vitest";
import { presetForManagedPolicy, presetForWellKnownPolicy } from "../../src/config/presets/equivalents.ts";
import { PRESETS } from "../../src/config/presets/list.ts";
import { outlinePreset, presetNamed, resolvePreset } from "../../src/config/presets/resolve.ts";
import { readValues } from "../../src/config/presets/values.ts";
import { orProblem } from "../../src/typed.ts";
import { everyWith } from "./support.ts";

const ZONE = "Z0123456789ABCDEFGHIJ";
const local = (service, rest) => `arn:{partition}:${service}:{region}:{account}:${rest}`;
const read = (name, key, value) => {
  const preset = presetNamed(name);
  return readValues(preset, { ...everyWith(preset)[0], [key]: value })[key];
};

test.each([
  [
    "external-dns",
    "hostedZones",
    [` ${ZONE} `, `/hostedzone/${ZONE}`, ZONE.toLowerCase()],
    `arn:{partition}:route53:::hostedzone/${ZONE}`,
  ],
  ["external-dns", "hostedZones", `arn:aws:route53:::hostedzone/${ZONE}`, `arn:aws:route53:::hostedzone/${ZONE}`],
  ["velero", "buckets", ["s3://acme-{account}/", "acme-{account}"], "arn:{partition}:s3:::acme-{account}"],
  ["velero", "prefixes", ["/a/b", "a/b/"], "a/b/"],
  ["velero", "prefixes", 2026, "2026/"],
  [
    "karpenter",
    "queues",
    "https://sqs.eu-west-1.amazonaws.com/111122223333/q",
    "arn:{partition}:sqs:eu-west-1:111122223333:q",
  ],
  ["karpenter", "nodeRoles", ["role/eks/node", "/eks/node"], "arn:{partition}:iam::{account}:role/eks/node"],
  ["external-secrets", "secrets", "{cluster}/*", local("secretsmanager", "secret:{cluster}/*")],
  [
    "external-secrets",
    "secrets",
    local("secretsmanager", "secret:db-Ab12Cd"),
    local("secretsmanager", "secret:db-Ab12Cd"),
  ],
  ["external-secrets", "parameters", ["/app/db", "app/db"], local("ssm", "parameter/app/db")],
  [
    "aws-load-balancer-controller",
    "targetGroups",
    ["web", "web/*"],
    local("elasticloadbalancing", "targetgroup/web/*"),
  ],
  ["pganalyze", "databases", "Orders", local("rds", "db:orders")],
])("%s reads %s: %j", (name, key, value, arn) => {
  expect(read(name, key, value)).toEqual([arn]);
});

test.each([
  ["external-dsn", {}, 'Did you mean "external-dns"?'],
  ["external-dns", {}, "needs with.hostedZones (the zones whose records it may change)"],
  ["external-dns", { hostedZones: [] }, "needs with.hostedZones"],
  ["external-dns", { hostedZones: null }, "needs with.hostedZones"],
  ["external-dns", { hostedZone: ZONE }, 'Did you mean "hostedZones"?'],
  ["external-dns", { hostedZones: "example.com" }, "is not a hosted zone's id"],
  ["external-dns", { hostedZones: "arn:aws:route53:::hostedzone/*" }, "is a pattern"],
  ["external-dns", { hostedZones: Array(51).fill(ZONE) }, "51 values, and the limit is 50"],
  ["cluster-autoscaler", { constructor: 1 }, "It takes none."],
  ["external-secrets", { push: true }, "needs with.secrets (the secrets that it reads) or with.parameters"],
  ["external-secrets", { secrets: "*" }, "could match every name"],
  ["external-secrets", { parameters: "/*" }, "could match every name"],
  ["external-secrets", { secrets: "arn:aws:secretsmanager:*:*:secret:db" }, "with no * before the name"],
  ["external-secrets", { secrets: "{team}/*" }, "is not a secret's name"],
  ["external-secrets", { secrets: "a".repeat(601) }, "over 600 characters"],
  ["external-secrets", { secrets: "db", kmsKeys: "alias/app" }, "by its alias"],
  ["external-secrets", { secrets: "db", push: "sure" }, "with.push must be true or false"],
  ["karpenter", { nodeRoles: "node", queues: { cluster: null } }, "starts with { in quotes"],
  ["karpenter", { nodeRoles: "Karpenter*" }, "is a pattern"],
  ["velero", { buckets: "backups/prod" }, "is not a bucket's name"],
  ["velero", { buckets: "backups", prefixes: "" }, "is not a folder"],
  ["velero", { buckets: "backups", prefixes: [] }, "with.prefixes is empty"],
])("%s refuses %j", (name, given, problem) => {
  expect(orProblem(() => resolvePreset(name, given))).toEqual({ problem: expect.stringContaining(problem) });
});

test("no value gives a variable, a blank, or a pattern that it did not ask for", () => {
  const lists = PRESETS.flatMap(({ name, inputs = {} }) =>
    Object.entries(inputs).flatMap(([key, input]) => (input.type === "list" ? [{ name, key, type: input.of }] : [])),
  );
  const pieces = ["*", "?", "/", ":", "$", "{", "}", "<buckets>", "{cluster}", "abc", "-", " ", "\n", "ARN", "EXAMPLE"];
  let accepted = 0;
  fc.assert(
    fc.property(
      fc.constantFrom(...lists),
      fc.array(fc.constantFrom(...pieces), { maxLength: 4 }),
      ({ name, key, type }, parts) => {
        const typed = parts.join("").replace("ARN", type.arn).replace("EXAMPLE", type.example);
        const result = orProblem(() => read(name, key, typed));
        if (!Array.isArray(result)) return;
        accepted++;
        const [arn] = result;
        expect(arn.startsWith(type.arn)).toBe(true);
        const rest = arn.slice(type.arn.length).replace(type.suffix ?? "", "");
        expect(rest).not.toMatch(/^\W*\*|^$|[$?<:\s]/);
        if (!type.patterns || !typed.includes("*")) expect(rest).not.toContain("*");
      },
    ),
    { seed: 1, numRuns: 3000 },
  );
  expect(accepted).toBeGreaterThan(100);
});

test("flags and lists choose a preset's parts", () => {
  expect(resolvePreset(" VPC-CNI ")).toEqual({
    name: "vpc-cni",
    serviceAccount: "kube-system/aws-node",
    policies: ["arn:{partition}:iam::aws:policy/AmazonEKS_CNI_Policy"],
    statements: [],
    ownBoundary: false,
  });
  expect(resolvePreset("vpc-cni", { ipv6: "Yes" })).toMatchObject({ policies: [], statements: [{}, {}] });
  const { statements } = resolvePreset("aws-mountpoint-s3-csi-driver", { buckets: ["two", "one"], readOnly: true });
  expect(statements.map(({ Action, Resource }) => [Action, Resource])).toEqual([
    [["s3:ListBucket"], ["arn:{partition}:s3:::one", "arn:{partition}:s3:::two"]],
    [["s3:GetObject"], ["arn:{partition}:s3:::one/*", "arn:{partition}:s3:::two/*"]],
  ]);
  expect(resolvePreset("karpenter", { nodeRoles: "node" }).ownBoundary).toBe(true);
});

test("an outline shows blanks, and what turns each part on", () => {
  const outline = outlinePreset("velero");
  expect(outline.with[0]).toMatchObject({ name: "buckets", required: true, example: "acme-data-{account}" });
  expect(outline.statements[1].statement.Resource).toEqual(["<buckets>/<prefixes>*"]);
  expect(outline.statements[2].when).toBe("snapshots");
});

test("what eksctl attaches has a preset, which says what is left to fill in", () => {
  const keys =
    "autoScaler awsLoadBalancerController certManager ebsCSIController efsCSIController externalDNS imageBuilder";
  expect(keys.split(" ").map((key) => presetForWellKnownPolicy(key)?.missing.join())).toEqual([
    "",
    "",
    "hostedZones",
    "",
    "",
    "hostedZones",
    "repositories",
  ]);
  expect(presetForWellKnownPolicy("externalDns")?.preset).toBe("external-dns");
  expect(presetForWellKnownPolicy("appMesh")).toBeUndefined();
  expect(presetForManagedPolicy("arn:aws-cn:iam::aws:policy/AmazonEKS_CNI_Policy")).toEqual({
    preset: "vpc-cni",
    missing: [],
    narrower: false,
  });
  expect(presetForManagedPolicy("arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy")).toMatchObject({
    preset: "aws-ebs-csi-driver",
    narrower: true,
    note: expect.stringContaining("Tag volumes"),
  });
  expect(presetForManagedPolicy("arn:aws:iam::111122223333:policy/AmazonEKS_CNI_Policy")).toBeUndefined();
});
