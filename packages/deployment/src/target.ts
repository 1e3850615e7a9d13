import { parseArn, partitionOf, readYaml, UserError } from "@lanyard/core";
import { type Config, ConfigError } from "@lanyard/core/config";
import { ruleName } from "./names.ts";

/** What is being deployed, and where. */
export interface Target {
  config: Config;
  stage: string;
  partition: string;
  /** Where Lanyard runs. */
  account: string;
  region: string;
}

export const arnIn = ({ partition, region, account }: Target, service: string, resource: string): string =>
  `arn:${partition}:${service}:${region}:${account}:${resource}`;

/** A rule's name holds 64 characters, and this is the longest. */
export const LONGEST_STAGE = 64 - ruleName("", "forward-clusters").length;

export function checkStage(stage: string): void {
  if (stage.length > LONGEST_STAGE) {
    throw new UserError(`The stage is part of every name, so it may have at most ${LONGEST_STAGE} characters.`);
  }
}

type Problem = [path: PropertyKey[], message: string];

function regionProblems({ config, partition, region }: Target): Problem[] {
  const foreign = (path: PropertyKey[], regions: string[] = []) =>
    regions
      .filter((watched) => partitionOf(watched) !== partition)
      .map(
        (watched): Problem => [
          path,
          `${watched} is in another partition than ${region}, and needs its own deployment.`,
        ],
      );
  const found = [
    ...foreign(["regions"], config.regions),
    ...config.accounts.flatMap(({ regions }, index) => foreign(["accounts", index, "regions"], regions)),
    ...foreign(["organization", "regions"], config.organization?.regions),
    ...(config.notify ?? []).flatMap(({ receiver }, index) =>
      receiver.type === "sns" ? foreign(["notify", index, "sns"], [parseArn(receiver.topic)?.region ?? ""]) : [],
    ),
  ];
  const { alarmTopic } = config.deploy;
  if (alarmTopic && parseArn(alarmTopic)?.region !== region) {
    found.push([["deploy", "alarmTopic"], `The alarm topic must be in ${region}, where the alarms are.`]);
  }
  return found;
}

/** Throws `ConfigError` for what is sound in the file, but cannot work from this region. */
export function checkRegions(target: Target, file: string, text: string): void {
  const read = readYaml(text);
  const lineOf = (path: PropertyKey[]) => ("documents" in read && read.documents[0]?.lineOf(path)) || 1;
  const problems = regionProblems(target).map(([path, message]) => ({ line: lineOf(path), message }));
  if (problems.length > 0) throw new ConfigError(file, problems);
}
