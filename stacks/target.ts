/** What is being deployed, and where. Everything that can be refused is refused here, before a resource is made. */

import { existsSync, readFileSync } from "node:fs";
import { parseArn, partitionOf, readYaml } from "@lanyard/core";
import { ConfigError, formatProblem, loadConfig } from "@lanyard/core/config";
import { checkInlinePolicy, FUNCTIONS, roleName, ruleName, type Target } from "@lanyard/deployment";
import { functionPolicy } from "./roles.ts";

export const CONFIG_FILE = "lanyard.yaml";

/** A rule's name holds 64 characters, and this is the longest. */
const LONGEST_STAGE = 64 - ruleName("", "forward-clusters").length;

type Misfit = [path: PropertyKey[], message: string];

/** What is sound in the file, but cannot work from this region. */
function misfits({ config, partition, region }: Target): Misfit[] {
  const foreign = (path: PropertyKey[], regions: string[] = []) =>
    regions
      .filter((watched) => partitionOf(watched) !== partition)
      .map(
        (watched): Misfit => [path, `${watched} is in another partition than ${region}, and needs its own deployment.`],
      );
  const found = [
    ...foreign(["regions"], config.regions),
    ...config.accounts.flatMap(({ regions }, index) => foreign(["accounts", index, "regions"], regions)),
  ];
  const { alarmTopic } = config.deploy;
  if (alarmTopic && parseArn(alarmTopic)?.region !== region) {
    found.push([["deploy", "alarmTopic"], `The alarm topic must be in ${region}, where the alarms are.`]);
  }
  return found;
}

function checkFit(target: Target, text: string): void {
  const read = readYaml(text);
  const lineOf = (path: PropertyKey[]) => ("documents" in read && read.documents[0]?.lineOf(path)) || 1;
  const problems = misfits(target).map(([path, message]) => ({ line: lineOf(path), message }));
  if (problems.length > 0) throw new ConfigError(CONFIG_FILE, problems);
}

async function checkedTarget(): Promise<Target> {
  const { stage } = $app;
  if (stage.length > LONGEST_STAGE) {
    throw new UserError(`The stage is part of every name, so it may have at most ${LONGEST_STAGE} characters.`);
  }
  if (!existsSync(CONFIG_FILE)) throw new UserError(`There is no ${CONFIG_FILE} beside sst.config.ts.`);
  const text = readFileSync(CONFIG_FILE, "utf8");
  const { config, warnings } = loadConfig(text, CONFIG_FILE);
  for (const warning of warnings) console.warn(formatProblem(CONFIG_FILE, warning));

  const [{ accountId }, { region }] = await Promise.all([aws.getCallerIdentity({}), aws.getRegion({})]);
  const target = { config, stage, partition: partitionOf(region), account: accountId, region };
  checkFit(target, text);
  for (const name of FUNCTIONS) checkInlinePolicy(roleName(stage, name), functionPolicy(name, target));
  return target;
}

export const readTarget = (): Promise<Target> =>
  checkedTarget().catch((error) => {
    // Pulumi shows a RunError without a stack trace.
    throw error instanceof ConfigError || error instanceof UserError ? new $util.RunError(error.message) : error;
  });
