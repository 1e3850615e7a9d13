import { expect, onTestFinished, test } from "vitest";
import { aTeam, ELEVATION_RULE, elevate } from "../support/elevation.ts";
import { RealCluster } from "../support/real/kubernetes.ts";
import { aWorld, HOUR, skipAhead } from "../support/world.ts";

const BINDINGS = "/apis/rbac.authorization.k8s.io/v1/namespaces/web/rolebindings";

test.each(["CONFIG_MAP", "API"])("in %s mode, kubectl says yes to one of two people for an hour", async (mode) => {
  const grants = [{ principal: "sso:Developers", clusters: { name: "*" }, access: ["view:web"] }];
  const file = { elevation: [ELEVATION_RULE], grants };
  const world = await aWorld(file, { deployed: false });
  const { ana, ben, lee } = aTeam(world);
  await world.deploy(file);
  const real = await RealCluster.create(world, "prod", { mode, namespaces: ["web", "api"] });
  onTestFinished(() => real.close());
  const areAdmins = () => Promise.all([ana, ben].map((who) => real.can(who, "create rolebindings -n web")));
  expect(await areAdmins()).toEqual([false, false]);

  await elevate(world, ana, lee);
  await world.settle();
  expect(await areAdmins()).toEqual([true, false]);
  expect(await real.can(ana, "get secrets -n api")).toBe(false);

  // As its admin, she can edit her own binding, and make another.
  const { metadata, subjects } = (await real.get(BINDINGS)).items.find((one) =>
    one.metadata.name.includes("elevation"),
  );
  const patch = JSON.stringify({ metadata: { annotations: null, labels: null, finalizers: ["example.com/keep"] } });
  expect((await real.kubectl(ana, `patch rolebinding ${metadata.name} -n web --type=merge -p ${patch}`)).stderr).toBe(
    "",
  );
  expect(
    (await real.kubectl(ana, `create rolebinding mine -n web --clusterrole=view --user=${subjects[0].name}`)).stderr,
  ).toBe("");

  await skipAhead(world, HOUR);
  expect(await areAdmins()).toEqual([false, false]);
  expect(await real.get(`${BINDINGS}/${metadata.name}`)).toBeUndefined();
  expect(await real.can(ben, "list pods -n web")).toBe(true);
  expect(await world.findings()).toMatchObject([{ reason: "BindingLeftBehind", resource: "web/mine" }]);
});
