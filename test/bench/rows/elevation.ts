import { atMost } from "../../support/bench/figures.ts";
import { approvalOf, aTeam, callAs, ELEVATION_RULE, levelOfPerson, requestFor } from "../../support/elevation.ts";
import { inRounds } from "../../support/round-trips.ts";
import { HOUR, World } from "../../support/world.ts";

/** The approver's Invoke, and the call to STS that bears their signature. Neither is made as Lanyard. */
const AS_THE_APPROVER = 2;

const VIEW = { principal: "sso:Developers", clusters: { name: "*" }, access: ["view"] };

/** Calls to Kubernetes that are made side by side may be counted apart, so this is an upper bound. */
async function roundsToAccess(mode, grants) {
  const file = { elevation: [ELEVATION_RULE], grants };
  const world = await World.start(file, { deployed: false });
  const { ana, lee } = aTeam(world);
  await world.deploy(file);
  await world.createCluster("prod", { mode, namespaces: ["web"] });
  const [asked] = (await callAs(world, ana, requestFor("prod", "admin:web", HOUR))).elevations;
  await world.settle();

  let rounds;
  const approve = () => callAs(world, lee, approvalOf(asked)).then(() => world.drain());
  await inRounds(world, approve, ({ action }, round) => {
    if (action === "create rolebindings") rounds = round;
  });
  if (levelOfPerson(world, "prod", ana, "web") !== "admin") throw new Error("The elevation was not granted.");
  world.close();
  return rounds + AS_THE_APPROVER;
}

export default async function elevation() {
  const figures = [];
  for (const [mode, mapping] of Object.entries({ API: "an access entry", CONFIG_MAP: "an aws-auth row" })) {
    figures.push(
      atMost(`Round trips, for a role with ${mapping}`, await roundsToAccess(mode, [VIEW]), 40),
      atMost(`The same, when ${mapping} must be made`, await roundsToAccess(mode, []), 40),
    );
  }
  return { figures };
}
