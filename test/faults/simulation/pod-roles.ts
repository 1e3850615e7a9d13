/** The file's workload, whose role Lanyard makes for each cluster: what people do to it, and what must hold of it. */

const POD = "api/exporter";
const READ_ONLY = "arn:aws:iam::aws:policy/ReadOnlyAccess";

const rolesIn = (world) => world.sandbox.iam().state.all("role", "/eks-lanyard/workloads/");

const statementFor = ({ bucket }, cluster) => ({
  Effect: "Allow",
  Action: ["s3:PutObject"],
  Resource: [`arn:aws:s3:::${bucket}/${cluster}/*`],
});
const policiesFor = ({ readsAll }) => (readsAll ? [READ_ONLY] : []);

/** A workload is `{ method, bucket, readsAll }`. */
export const sectionFor = (workload) =>
  workload && {
    exporter: {
      ...{ clusters: { name: "*" }, serviceAccount: POD, method: workload.method },
      statements: [statementFor(workload, "{cluster}")],
      policies: policiesFor(workload),
    },
  };

export async function widenByHand(world) {
  const PolicyArn = "arn:aws:iam::aws:policy/AdministratorAccess";
  for (const { name } of rolesIn(world).slice(0, 1)) await world.iam.attachRolePolicy({ RoleName: name, PolicyArn });
}

export const unboundedRoles = (world) =>
  rolesIn(world).flatMap(({ name, boundary }) => (boundary?.endsWith("-workloads") ? [] : name));

/** What is wrong at rest: `lacking` names clusters whose pods lack exactly their role, and `left` roles that serve none. */
export function judgePodRoles(world, { workload, clusters }) {
  const expected = workload ? [...clusters.keys()] : [];
  const isExact = (role, cluster) =>
    role.arn === world.roleOfPod(cluster, POD) &&
    JSON.parse(role.trust).Statement.length === 1 &&
    String(role.attached) === String(policiesFor(workload)) &&
    JSON.stringify(Object.values(role.inline).map((text) => JSON.parse(text).Statement)) ===
      JSON.stringify([[statementFor(workload, cluster)]]);
  const roles = rolesIn(world);
  return {
    lacking: expected.filter((cluster) => !roles.some((role) => isExact(role, cluster))),
    left: roles.flatMap((role) => (expected.some((cluster) => isExact(role, cluster)) ? [] : role.name)),
  };
}
