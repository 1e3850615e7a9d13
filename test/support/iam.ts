/** What people do in IAM. */

export const policyDocument = (...Statement) => ({ Version: "2012-10-17", Statement });

export const allowing = (statement) => policyDocument({ Effect: "Allow", ...statement });

export const setTrust = (admin, RoleName, ...statements) =>
  admin.iam.updateAssumeRolePolicy({ RoleName, PolicyDocument: JSON.stringify(policyDocument(...statements)) });

export async function tagsOn(admin, RoleName) {
  const { Tags = [] } = (await admin.iam.getRole({ RoleName })).Role;
  return Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value]));
}

/** Someone other than the account's administrator, so that a test can tell who is named. */
export async function aPerson(world, name) {
  await world.createRole(name);
  const PolicyDocument = JSON.stringify(allowing({ Action: "*", Resource: "*" }));
  await world.iam.putRolePolicy({ RoleName: name, PolicyName: "all", PolicyDocument });
  const arn = `arn:aws:sts::${world.account}:assumed-role/${name}/session`;
  return Object.assign(world.as({ role: name }), { arn });
}
