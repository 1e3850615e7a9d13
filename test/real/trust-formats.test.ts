/** What `lanyard trust` prints, and the Terraform example, through the tools that they are for. */

import { expect, test } from "vitest";
import { textOf } from "../support/manual.ts";
import { lintTemplate } from "../support/real/cfn-lint.ts";
import { startTofu } from "../support/real/tofu.ts";
import { associationOf, aWorldWithProd, READY } from "../support/workloads.ts";

const LONG = `${"n".repeat(63)}/api.v2`;

async function printed(world, words) {
  const { stdout, ...result } = await world.cli(`trust prod ${words}`);
  expect(result).toEqual({ code: 0, stderr: "" });
  return stdout;
}

test.each(["us-east-1", "cn-north-1"])("the CloudFormation passes cfn-lint in %s", async (region) => {
  const world = await aWorldWithProd({}, { region, deployed: false });
  const policy = `arn:${world.sandbox.partition}:iam::aws:policy/ReadOnlyAccess`;
  // YAML 1.1 would read these names as a number and a boolean.
  for (const words of ["007/no", `${LONG} --irsa --policy ${policy}`]) {
    expect(lintTemplate(await printed(world, `${words} --format cloudformation`), [region])).toEqual([]);
  }
});

test("cfn-lint objects to a role that is wrong", async () => {
  const world = await aWorldWithProd({}, { deployed: false });
  const template = await printed(world, "web/api --format cloudformation");
  expect(lintTemplate(template.replace("RoleName:", "Title:")).join()).toContain("Title");
});

test("the Terraform is formatted, makes roles that work, and leaves nothing to plan", async () => {
  const world = await aWorldWithProd(READY);
  const policy = "arn:aws:iam::aws:policy/ReadOnlyAccess";
  world.write("pod.tf", await printed(world, `${LONG} --format terraform --policy ${policy}`));
  world.write("irsa.tf", await printed(world, "web/old --irsa --format terraform"));
  const tofu = await startTofu(world);
  await tofu("fmt", "-check");
  await tofu("apply", "-auto-approve");
  await world.settle();

  const [byPod, byIrsa] = [LONG, "web/old"].map((workload) => world.roleOfPod("prod", workload));
  expect([byPod, byIrsa]).toEqual([expect.stringContaining("/prod-nnn"), expect.stringContaining("/prod-web-old-")]);
  const { AttachedPolicies } = await world.iam.listAttachedRolePolicies({ RoleName: byPod.split("/").at(-1) });
  expect(AttachedPolicies).toMatchObject([{ PolicyArn: policy }]);
  expect(await tofu("plan", "-detailed-exitcode")).toContain("No changes");
});

test("in the Terraform example pods get their role, and neither tool undoes the other", async () => {
  const world = await aWorldWithProd(textOf("examples/terraform/lanyard.yaml"));
  world.write("main.tf", textOf("examples/terraform/main.tf"));
  const tofu = await startTofu(world);
  const role = world.roleArn("terraform/reports");
  const rolesOfPods = () => ["reports/exporter", "reports/mailer"].map((workload) => world.roleOfPod("prod", workload));

  const writes = await world.writesDuring(async () => {
    await tofu("fmt", "-check");
    await tofu("apply", "-auto-approve");
    await world.sweep();
    expect(rolesOfPods()).toEqual([role, undefined]);
    expect(await tofu("plan", "-detailed-exitcode")).toContain("No changes");

    await tofu("apply", "-auto-approve", '-var=service_accounts=["mailer"]');
    await world.settle();
    expect([rolesOfPods(), associationOf(world, "reports/exporter")]).toEqual([[undefined, role], undefined]);
  });
  expect([writes.includes("UpdateAssumeRolePolicy"), await world.findings()]).toEqual([false, []]);
});
