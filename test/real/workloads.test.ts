/** moto has no Pod Identity, so this covers the roles and their boundaries, and not the associations. */

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EKS } from "@aws-sdk/client-eks";
import { IAM } from "@aws-sdk/client-iam";
import { run } from "@lanyard/cli/program";
import { expect, onTestFinished, test } from "vitest";
import { ADD_ONS, EXPORTER } from "../support/pod-roles.ts";
import { startMoto } from "../support/real/moto.ts";
import { configOf, everyCluster, MINUTE } from "../support/world.ts";

test("on moto, sync makes the boundaries and the roles, changes one in place, and removes them", async () => {
  const moto = await startMoto({ managedPolicies: true });
  const cwd = mkdtempSync(join(tmpdir(), "lanyard-"));
  onTestFinished(() => moto.stop().finally(() => rmSync(cwd, { recursive: true })));
  const [iam, eks] = [new IAM(moto.client), new EKS(moto.client)];
  await eks.createCluster({ name: "prod", roleArn: `arn:aws:iam::${moto.account}:role/eks`, resourcesVpcConfig: {} });

  let skipped = 0;
  async function sync(workloads) {
    writeFileSync(join(cwd, "lanyard.yaml"), configOf({ ...everyCluster({ kubernetesApi: false }), workloads }));
    skipped += MINUTE;
    let printed = "";
    await run(["sync", "--create-table", "--json"], {
      ...{ cwd, client: moto.client, stdout: { write: (text) => (printed += text) }, stderr: process.stderr },
      now: () => Date.now() + skipped,
      wait: async (duration) => (skipped += 20 * duration),
    });
    const { changes, findings } = JSON.parse(printed);
    expect(findings.filter(({ resource }) => resource.startsWith("pod-role/"))).toEqual([]);
    return changes.flatMap(({ kind, action }) => (kind === "pod-role" ? action : []));
  }
  const roles = async () => (await iam.listRoles({ PathPrefix: "/eks-lanyard/" })).Roles;

  // moto's copy of AWS's managed policies is older than the one that the EBS preset attaches.
  const { ebs, ...addOns } = ADD_ONS;
  const workloads = { ...addOns, exporter: EXPORTER };
  expect(await sync(workloads)).toEqual(Object.keys(workloads).map(() => "create"));
  const { RoleName, RoleId } = (await roles()).find((role) => role.RoleName.startsWith("prod-exporter-"));
  const { Role } = await iam.getRole({ RoleName });
  expect(Role.PermissionsBoundary.PermissionsBoundaryArn).toMatch(/lanyard-production-sync-workloads$/);
  expect(await sync(workloads)).toEqual([]);

  expect(await sync({ ...workloads, exporter: { ...EXPORTER, policies: [] } })).toEqual(["update"]);
  expect((await iam.listAttachedRolePolicies({ RoleName })).AttachedPolicies).toEqual([]);
  expect((await iam.getRole({ RoleName })).Role.RoleId).toBe(RoleId);

  await sync(undefined);
  expect(await roles()).toEqual([]);
});
