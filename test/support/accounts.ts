export const [HOME, MEMBER, THIRD] = ["111122223333", "444455556666", "777788889999"];

export const policyArn = (name) => `arn:aws:eks::aws:cluster-access-policy/AmazonEKS${name}Policy`;

export const DENIED = { code: "AccessDeniedException", status: 403, message: "Refused by a service control policy." };

/** Someone other than the account's administrator, so that a test can tell who is named. */
export async function aPerson(world, name) {
  await world.createRole(name);
  const Statement = [{ Effect: "Allow", Action: "*", Resource: "*" }];
  const PolicyDocument = JSON.stringify({ Version: "2012-10-17", Statement });
  await world.iam.putRolePolicy({ RoleName: name, PolicyName: "all", PolicyDocument });
  const arn = `arn:aws:sts::${world.account}:assumed-role/${name}/session`;
  return Object.assign(world.as({ role: name }), { arn });
}

export const makeAdmin = (admin, clusterName, principalArn) =>
  admin.eks.associateAccessPolicy({
    ...{ clusterName, principalArn },
    policyArn: policyArn("ClusterAdmin"),
    accessScope: { type: "cluster" },
  });

export const setTrust = (admin, RoleName, trust) =>
  admin.iam.updateAssumeRolePolicy({ RoleName, PolicyDocument: JSON.stringify(trust) });

export const reasonsIn = (findings) => findings.map(({ reason }) => reason).sort();

export const addServiceAccount = (admin, cluster, namespace, name, annotations = {}) =>
  admin.cluster(cluster).objects.put("serviceaccounts", { metadata: { namespace, name, annotations } });

/** Goes straight to a later time, and does once what has fallen due, where `advance` would run every sweep between. */
export async function skip(world, duration) {
  world.sandbox.clock.advance(duration);
  await world.settle();
}
