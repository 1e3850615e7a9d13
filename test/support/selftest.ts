import { aWorld } from "./world.ts";

export const TEAM_RULE = { principals: ["role/teams/*/*"], clusters: { name: "*" }, access: ["admin"] };

/** A cluster `prod`, and a role of someone else's with access to it. */
export async function aWorldToTest(config = {}, cluster = {}) {
  const world = await aWorld({ allow: [TEAM_RULE], ...config });
  await world.createCluster("prod", cluster);
  await world.createRole("teams/web/dev", { "lanyard/access/prod": "edit" });
  await world.settle();
  return world;
}

export async function runSelftest(world, { cluster = "prod", io = {} } = {}) {
  const result = await world.cli(`selftest ${cluster} --yes --json --timeout 90s`, io);
  const { checks, ...rest } = JSON.parse(result.stdout);
  const failures = checks.filter(({ ok }) => !ok).map(({ name, message, fix }) => [name, `${message} ${fix}`]);
  return { ...result, ...rest, checks, failures: Object.fromEntries(failures) };
}

/** Whatever bears a selftest's name, in IAM or on the cluster. */
export function remainsIn(world, cluster = world.cluster("prod")) {
  const rows = JSON.stringify(cluster.objects.get("configmaps", "kube-system", "aws-auth")?.data ?? {}).split("\\n");
  const roles = world.sandbox.iam().state.all("role");
  return [...roles.map(({ arn }) => arn), ...cluster.entries.keys(), ...rows].filter((one) => one.includes("selftest"));
}
