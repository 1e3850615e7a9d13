/** The roles that Lanyard makes for pods, as the sandbox has them. */

import { everyCluster } from "./world.ts";

export const EVERYWHERE = { clusters: { name: "*" } };
export const ZONE = "Z0123456789ABCDEFGHIJ";

export const DNS = { ...EVERYWHERE, preset: "external-dns", with: { hostedZones: [ZONE] } };
export const DNS_POD = "external-dns/external-dns";

export const EXPORTER = {
  ...EVERYWHERE,
  serviceAccount: "web/exporter",
  statements: [
    { Effect: "Allow", Action: "s3:PutObject", Resource: "arn:{partition}:s3:::reports-{account}/{cluster}/*" },
  ],
  policies: ["arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess"],
};

export const ADD_ONS = {
  "load-balancer": { ...EVERYWHERE, preset: "aws-load-balancer-controller" },
  ebs: { ...EVERYWHERE, preset: "aws-ebs-csi-driver" },
  autoscaler: { ...EVERYWHERE, preset: "cluster-autoscaler" },
  dns: DNS,
  certificates: { ...EVERYWHERE, preset: "cert-manager", with: { hostedZones: [ZONE] } },
  secrets: { ...EVERYWHERE, preset: "external-secrets", with: { secrets: ["{cluster}/*"] } },
};

/** A file with these workloads and no allow rule, so that the functions have only what the workloads give them. */
export const withWorkloads = (workloads, settings = {}, rest = {}) => ({
  ...everyCluster({ oidc: true, podIdentityAgent: true, createServiceAccounts: true, ...settings }),
  allow: [],
  workloads,
  ...rest,
});

export const podRoles = (admin) => admin.sandbox.iam(admin).state.all("role", "/eks-lanyard/");

/** Their names without the suffix, sorted. */
export const podRoleNames = (admin) =>
  podRoles(admin)
    .map(({ name }) => name.replace(/-[\da-f]{12}$/, ""))
    .sort();

/** The role that a new pod would get. */
export const roleFor = (admin, workload, cluster = "prod") =>
  podRoles(admin).find(({ arn }) => arn === admin.roleOfPod(cluster, workload));

/** Whether the sandbox's evaluator lets the role make this call, by its policies and its boundary. */
export function may({ sandbox, account }, role, action, resource, context = {}) {
  const { accessKeyId } = sandbox.credentialsFor({ account, role: role.name });
  try {
    sandbox.authorize({ caller: sandbox.callerWith(accessKeyId), service: "iam" }, [{ action, resource, context }]);
    return true;
  } catch (error) {
    if (error.name !== "AccessDenied") throw error;
    return false;
  }
}
