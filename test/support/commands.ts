import { tagsOf } from "@lanyard/engine/aws/iam";

export const tagsOn = async (world, RoleName) => tagsOf((await world.iam.getRole({ RoleName })).Role.Tags);

/** An access entry that Lanyard did not make, with `AmazonEKS<level>Policy` on the whole cluster. */
export async function handMadeEntry(world, clusterName, principalArn, ...levels) {
  await world.eks.createAccessEntry({ clusterName, principalArn });
  for (const level of levels) {
    const policyArn = `arn:aws:eks::aws:cluster-access-policy/AmazonEKS${level}Policy`;
    await world.eks.associateAccessPolicy({ clusterName, principalArn, policyArn, accessScope: { type: "cluster" } });
  }
}

/** Runs a command as if on a terminal. */
export async function onTerminal(world, command) {
  const seen = { stdout: "", stderr: "" };
  const stream = (name) => ({ isTTY: true, write: (text) => (seen[name] += text) });
  await world.cli(command, { stdout: stream("stdout"), stderr: stream("stderr") });
  return seen;
}
