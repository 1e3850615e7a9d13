import { expect, test } from "vitest";
import { parse } from "yaml";
import { aWorldWithProd } from "../../support/workloads.ts";

const READ_ONLY = "arn:aws:iam::aws:policy/ReadOnlyAccess";

test("a role made from the printed template works as it is, with no edit to its trust", async () => {
  const world = await aWorldWithProd();
  for (const [workload, flags] of [
    ["web/api", ""],
    ["web/old", " --irsa"],
  ]) {
    const { stdout } = await world.cli(`trust prod ${workload}${flags} --format cloudformation --policy ${READ_ONLY}`);
    const { RoleName, AssumeRolePolicyDocument, ManagedPolicyArns, Tags } = parse(stdout).Resources.Role.Properties;
    expect(ManagedPolicyArns).toEqual([READ_ONLY]);
    expect(JSON.parse((await world.cli(`trust prod ${workload}${flags}`)).stdout)).toEqual(AssumeRolePolicyDocument);

    await world.iam.createRole({ RoleName, Tags, AssumeRolePolicyDocument: JSON.stringify(AssumeRolePolicyDocument) });
    expect(await world.writesDuring(() => world.settle())).not.toContain("UpdateAssumeRolePolicy");
    expect(world.roleOfPod("prod", workload)).toBe(world.roleArn(RoleName));
  }
});

test("it needs no deployment, takes policies as people list them, and names what is wrong", async () => {
  const world = await aWorldWithProd({}, { deployed: false });
  const own = `arn:aws:iam::${world.account}:policy/teams/web`;
  const { stdout } = await world.cli(`trust prod web/api --format terraform --policy ${READ_ONLY},${own} ${own}`);
  expect(stdout.match(/policy_arn = .*/g)).toEqual([`policy_arn = "${READ_ONLY}"`, `policy_arn = "${own}"`]);

  await world.startCluster("young");
  for (const [command, cause] of [
    ["trust prod api", "<namespace>/<service account>"],
    ["trust prod web/*", "*"],
    ["trust nowhere web/api", 'no cluster "nowhere"'],
    [`trust ${world.clusterArn("nowhere")} web/api --irsa`, "no cluster"],
    ["trust young web/api --irsa", "no OIDC issuer yet"],
    [`trust prod web/api --policy ${READ_ONLY}`, "needs a whole role"],
    ["trust prod web/api --format terraform --policy ReadOnlyAccess", "not a managed policy's ARN"],
  ]) {
    expect(await world.cli(command), command).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(cause) });
  }
});
