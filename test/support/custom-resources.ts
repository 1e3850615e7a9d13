/** PodRoles as teams write them, and what a test wants to see of them. */

import { addRoleWithEntry, callKubernetes, tokenFor } from "./kubernetes-client.ts";

export const XRAY = "arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess";
export const POD_ROLES = "podroles.lanyard.internal";
export const DEFINITION = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${POD_ROLES}`;

export const TEAM_RULE = {
  match: "*",
  clusters: { name: "*" },
  actions: ["s3:GetObject", "s3:PutObject"],
  resources: ["arn:aws:s3:::data/{namespace}/*"],
  roles: ["role/teams/{namespace}/*"],
};

/** `rule` goes on top of the one rule, and `settings` on those of every cluster. */
export const withPodRoles = (rule = {}, settings = {}) => ({
  clusters: [
    {
      ...{ match: { name: "*" }, mode: "enforce", customResources: true },
      ...{ oidc: true, podIdentityAgent: true, createServiceAccounts: true, ...settings },
    },
  ],
  namespaces: [{ ...TEAM_RULE, ...rule }],
});

export const allowing = (Action, folder) => ({
  statements: [{ Effect: "Allow", Action, Resource: `arn:aws:s3:::data/${folder}/*` }],
});

/** By default it reads its own namespace's folder. */
export function podRole(key, spec: object = allowing("s3:GetObject", key.split("/")[0])) {
  const [namespace, name] = key.split("/");
  return { apiVersion: "lanyard.internal/v1", kind: "PodRole", metadata: { namespace, name }, spec };
}

export const podRolePath = (key) => `/apis/lanyard.internal/v1/namespaces/${key.replace("/", "/podroles/")}`;

/** Straight into the sandbox's store, with the generation that the API server would give it. */
export function storePodRole(world, cluster, key, spec?) {
  const { objects } = world.cluster(cluster);
  const manifest = podRole(key, spec);
  const { metadata, status = { observedGeneration: -1 } } = objects.get(POD_ROLES, ...key.split("/")) ?? {};
  const generation = (metadata?.generation ?? 0) + 1;
  objects.put(POD_ROLES, { ...manifest, metadata: { ...manifest.metadata, generation }, status });
}

/** Such as `Stalled BeyondRule`: the condition that holds, if it is about the latest edit. */
export function conditionOf({ metadata, status }) {
  const { type, reason } = status.conditions?.find((one) => one.status === "True") ?? {};
  return status.observedGeneration === metadata.generation ? `${type} ${reason}` : "unanswered";
}

/** The roles that were made for namespaces, as the sandbox keeps them. */
export const namespaceRoles = ({ sandbox }) =>
  [...sandbox.iam().state.entities.values()].filter(({ path }) => path === "/eks-lanyard/namespaces/");

/** Each as `<action> <resource>`, or a policy's ARN. */
export const permissionsOf = ({ inline, attached }) => [
  ...Object.values<string>(inline)
    .flatMap((document) => JSON.parse(document).Statement)
    .flatMap(({ Action, Resource }) => [Action].flat().map((action) => `${action} ${Resource}`)),
  ...attached,
];

/** What a new pod of the service account may do. */
export function permissionsOfPod(world, cluster, workload) {
  const arn = world.roleOfPod(cluster, workload);
  return arn ? permissionsOf(world.sandbox.iam().state.at(arn)) : [];
}

/** Calls a cluster's API as a role. */
export const callAs = async (world, cluster, role, method, path, body?) =>
  callKubernetes(world.cluster(cluster).shown.endpoint, await tokenFor(world, cluster, { role }), method, path, body);

export const addRoot = (world) => addRoleWithEntry(world, "prod", "root", { policy: "ClusterAdmin" });
