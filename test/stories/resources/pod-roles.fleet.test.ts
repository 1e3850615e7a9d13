import { afterAll, beforeAll, expect } from "vitest";
import { addRoot, callAs, DEFINITION, podRolePath, withPodRoles } from "../../support/custom-resources.ts";
import { podRoleStories } from "../../support/pod-role-stories.ts";
import { World } from "../../support/world.ts";

let world: World;

beforeAll(async () => {
  world = await World.start(withPodRoles());
  await world.createCluster("prod");
  await addRoot(world);
  await world.settle();
});
afterAll(() => world.close());

const api = (method, path, body?) => callAs(world, "prod", "root", method, path, body);

function pathOf(kind, name, namespace?) {
  if (kind.toLowerCase() === "podrole") return podRolePath(`${namespace}/${name}`);
  return kind.toLowerCase() === "namespace" ? `/api/v1/namespaces/${name}` : DEFINITION;
}

async function apply(manifest) {
  const path = pathOf(manifest.kind, manifest.metadata.name, manifest.metadata.namespace);
  const { status, body } = await api("GET", path);
  const written =
    status === 200
      ? await api("PUT", path, { ...body, spec: manifest.spec })
      : await api("POST", path.replace(/\/[^/]*$/, ""), manifest);
  expect(written.status, written.body.message).toBeLessThan(300);
}

async function remove(what, namespace) {
  const [kind, name] = what.split(" ");
  expect((await api("DELETE", pathOf(kind, name, namespace), {})).status).toBe(200);
  await world.advance(10_000);
}

podRoleStories(() => ({ world, apply, remove, established() {} }));
