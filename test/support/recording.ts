/** A world as data, and back: the table's items exactly as stored, and everything that bears a mark. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { backUpTable, putItems } from "./table.ts";
import { aWorld } from "./world.ts";

const KUBERNETES = ["namespaces", "configmaps", "secrets", "serviceaccounts", "rolebindings", "clusterrolebindings"];

function tagged(key, value) {
  if (this[key] instanceof Date) return { $date: value };
  return value instanceof Map ? { $map: [...value] } : value;
}

const untagged = (_key, value) => (value?.$date ? new Date(value.$date) : value?.$map ? new Map(value.$map) : value);

export async function record(world): Promise<string> {
  const items = await backUpTable(world);
  const manager = new SecretsManager(world.sandbox.clientConfig());
  const secrets = [];
  for (const { Name, Tags } of (await manager.listSecrets()).SecretList) {
    secrets.push({ Name, Tags, SecretString: (await manager.getSecretValue({ SecretId: Name })).SecretString });
  }
  const clusters = [...world.sandbox.clusters(world).values()].map((cluster) => {
    const { shown, entries, associations, addons, objects } = cluster;
    const { endpoint, certificateAuthority, ...lasting } = shown;
    const byKind = Object.fromEntries(KUBERNETES.map((kind) => [kind, objects.list(kind)]));
    return { shown: lasting, entries, associations, addons, objects: byKind };
  });
  const { entities, providers } = world.sandbox.iam().state;
  const config = readFileSync(join(world.directory, "lanyard.yaml"), "utf8");
  const lists = { clusters, entities: [...entities], providers: [...providers], secrets, items };
  // One thing on each line.
  const lines = Object.entries({ at: [world.now], config: [config], ...lists }).flatMap(([name, values]) =>
    values.map((value) => `${JSON.stringify({ [name]: value }, tagged)}\n`),
  );
  return lines.join("");
}

/** Today's handlers, deployed over a recording and not yet run. Without `table`, only the marks are left. */
export async function restore(file, { table = true } = {}) {
  const lines = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line, untagged));
  const all = (name) => lines.flatMap((line) => (name in line ? [line[name]] : []));
  const world = await aWorld({}, { deployed: false });
  const { sandbox } = world;

  for (const { shown, objects, ...held } of all("clusters")) {
    await world.startCluster(shown.name, shown.accessConfig.authenticationMode);
    await world.advance(2000);
    const cluster = Object.assign(world.cluster(shown.name), held);
    Object.assign(cluster.shown, shown);
    for (const kind of KUBERNETES) for (const object of objects[kind]) cluster.objects.put(kind, object);
  }
  Object.assign(sandbox.iam().state, { entities: new Map(all("entities")), providers: new Map(all("providers")) });
  for (const secret of all("secrets")) await new SecretsManager(sandbox.clientConfig()).createSecret(secret);
  if (table) await putItems(world, all("items"));

  sandbox.clock.advance(all("at")[0] - world.now);
  const [config] = all("config");
  world.write("lanyard.yaml", config);
  world.backend.deploy(config);
  return world;
}
