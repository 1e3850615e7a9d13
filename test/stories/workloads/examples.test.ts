/** Each example's lanyard.yaml is deployed, and the service accounts are read from its manifests. */

import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { policyDocument } from "../../support/iam.ts";
import { filesIn, textOf } from "../../support/manual.ts";
import { EC2 } from "../../support/workloads.ts";
import { aWorld } from "../../support/world.ts";

const manifests = (file) => parseAllDocuments(textOf(`examples/${file}`)).map((document) => document.toJS());
const configIn = (example) => textOf(`examples/${example}/lanyard.yaml`);

/** The service account that the example's `helm install` makes. */
function chartWorkload(example) {
  const [, namespace] = /helm install.*?--namespace (\S+)/s.exec(textOf(`examples/${example}/README.md`));
  return `${namespace}/${manifests(`${example}/values.yaml`)[0].serviceAccount.name}`;
}

test("Crossplane's provider has its role before anything is in the cluster", async () => {
  const world = await aWorld(configIn("crossplane"));
  await world.createCluster("prod");
  await world.settle();

  const [runtime, provider] = manifests("crossplane/provider.yaml");
  const [providerConfig, bucket] = manifests("crossplane/bucket.yaml");
  expect(provider.spec.runtimeConfigRef.name).toBe(runtime.metadata.name);
  expect(bucket.spec.providerConfigRef).toEqual({ kind: providerConfig.kind, name: providerConfig.metadata.name });
  expect(providerConfig.spec.credentials).toEqual({ source: "PodIdentity" });

  const workload = `crossplane-system/${runtime.spec.serviceAccountTemplate.metadata.name}`;
  expect(world.roleOfPod("prod", workload)).toBe(world.roleArn("lanyard/crossplane-s3"));
  expect([[...world.cluster("prod").addons.keys()], await world.findings()]).toEqual([["eks-pod-identity-agent"], []]);
});

test("external-secrets' controller has one role by Pod Identity, and a team's store another by IRSA", async () => {
  const world = await aWorld(configIn("external-secrets"));
  await world.createCluster("prod", { namespaces: ["payments"] });
  await world.settle();

  const [, { metadata, spec }] = manifests("external-secrets/stores.yaml");
  const borrowed = `${metadata.namespace}/${spec.provider.aws.auth.jwt.serviceAccountRef.name}`;
  const controller = chartWorkload("external-secrets");
  expect(world.roleOfPod("prod", controller)).toBe(world.roleArn("lanyard/external-secrets"));
  expect(world.roleOfPod("prod", borrowed)).toBe(world.roleArn("lanyard/payments-secrets"));
  expect([[...world.cluster("prod").associations.keys()], await world.findings()]).toEqual([[controller], []]);
});

test("Karpenter's controller has its role and policies, and its nodes may join", async () => {
  const world = await aWorld({}, { deployed: false });
  const { clusterName } = manifests("karpenter/values.yaml")[0].settings;
  await world.createCluster(clusterName);
  // What Karpenter's own stack makes.
  const principalArn = await world.createRole(`KarpenterNodeRole-${clusterName}`, {}, policyDocument(EC2));
  const parts = ["EKSIntegration", "IAMIntegration", "Interruption", "NodeLifecycle", "ResourceDiscovery"];
  const names = parts.map((part) => `KarpenterController${part}Policy-${clusterName}`);
  const PolicyDocument = JSON.stringify(policyDocument({ Effect: "Allow", Action: "ec2:Describe*", Resource: "*" }));
  for (const PolicyName of names) await world.iam.createPolicy({ PolicyName, PolicyDocument });
  await world.deploy(configIn("karpenter"));
  await world.settle();

  expect(world.roleOfPod(clusterName, chartWorkload("karpenter"))).toBe(world.roleArn("lanyard/prod-karpenter"));
  const { AttachedPolicies } = await world.iam.listAttachedRolePolicies({ RoleName: "prod-karpenter" });
  expect(AttachedPolicies.map(({ PolicyName }) => PolicyName).sort()).toEqual(names);
  const { accessEntry } = await world.eks.describeAccessEntry({ clusterName, principalArn });
  expect([accessEntry.type, await world.findings()]).toEqual(["EC2_LINUX", []]);
});

test("no manifest holds a role's ARN or a token's path", () => {
  const files = filesIn("examples", ".yaml").filter((file) => !file.endsWith("lanyard.yaml"));
  expect(files).toContain("examples/crossplane/provider.yaml");
  expect(files.filter((file) => /arn:[\w-]+:iam|\/var\/run|token/i.test(textOf(file)))).toEqual([]);
});
