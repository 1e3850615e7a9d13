/** What teams and other tools do with workloads, and what a test wants to see of them. */

import { aWorld, everyCluster } from "./world.ts";

export const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";

export const READY = everyCluster({ oidc: true, podIdentityAgent: true, createServiceAccounts: true });

export const ANY_POD = {
  Effect: "Allow",
  Principal: { Service: "pods.eks.amazonaws.com" },
  Action: ["sts:AssumeRole", "sts:TagSession"],
};
export const EC2 = { Effect: "Allow", Principal: { Service: "ec2.amazonaws.com" }, Action: "sts:AssumeRole" };

/** A world with the cluster `prod`, which has the namespace `web`. */
export async function aWorldWithProd(config = READY, options = {}) {
  const world = await aWorld(config, options);
  await world.createCluster("prod", { namespaces: ["web"] });
  return world;
}

export const issuerOf = (world, cluster = "prod") =>
  world.cluster(cluster).shown.identity.oidc.issuer.replace("https://", "");

export const providerOf = (world, cluster = "prod", account = world.account) =>
  `arn:${world.sandbox.partition}:iam::${account}:oidc-provider/${issuerOf(world, cluster)}`;

/** IRSA trust as someone else would write it. */
export const irsaTrust = (world, workload) => ({
  Effect: "Allow",
  Principal: { Federated: providerOf(world) },
  Action: "sts:AssumeRoleWithWebIdentity",
  Condition: { StringEquals: { [`${issuerOf(world)}:sub`]: `system:serviceaccount:${workload.replace("/", ":")}` } },
});

export const serviceAccount = (world, workload, cluster = "prod") =>
  world.cluster(cluster).objects.get("serviceaccounts", ...workload.split("/"));

/** Creates the service account, or adds to its annotations. */
export function applyServiceAccount(world, workload, annotations = {}, cluster = "prod") {
  const [namespace, name] = workload.split("/");
  const { metadata, ...rest } = serviceAccount(world, workload, cluster) ?? { metadata: { namespace, name } };
  const applied = { ...rest, metadata: { ...metadata, annotations: { ...metadata.annotations, ...annotations } } };
  world.cluster(cluster).objects.put("serviceaccounts", applied);
}

export const associationOf = (world, workload) => world.cluster("prod").associations.get(workload);

export function associate(world, workload, roleArn) {
  const [namespace, name] = workload.split("/");
  return world.eks.createPodIdentityAssociation({ clusterName: "prod", namespace, serviceAccount: name, roleArn });
}

/** Starts or replaces a pod, with the variables that EKS would inject now. */
export function startPod(world, workload, name, { labels = {}, phase = "Running", env = [], spec = {} } = {}) {
  const [namespace, serviceAccountName] = workload.split("/");
  const role = serviceAccount(world, workload)?.metadata.annotations?.[ROLE_ANNOTATION];
  const byIrsa = role ? [{ name: "AWS_ROLE_ARN", value: role }] : [];
  const injected = associationOf(world, workload) ? [{ name: "AWS_CONTAINER_CREDENTIALS_FULL_URI" }] : byIrsa;
  world.cluster("prod").objects.put("pods", {
    metadata: { namespace, name, labels },
    spec: { serviceAccountName, containers: [{ env: [...env, ...injected] }], ...spec },
    status: { phase },
  });
}
