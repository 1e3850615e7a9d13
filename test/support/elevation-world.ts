import { aTeam, ELEVATION_RULE, levelOfPerson } from "./elevation.ts";
import { aWorld } from "./world.ts";

/** A team, and the cluster prod with the namespaces web and api. `config` replaces keys of the file. */
export async function aWorldWithElevation({ mode = "API", config = {} } = {}) {
  const file = { elevation: [ELEVATION_RULE], ...config };
  const world = await aWorld(file, { deployed: false });
  const team = aTeam(world);
  await world.deploy(file);
  await world.createCluster("prod", { mode, namespaces: ["web", "api"] });
  const level = (who, namespace = "web") => levelOfPerson(world, "prod", who, namespace);
  return { world, file, level, ...team };
}
