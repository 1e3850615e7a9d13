import { type CommandUnknownOpts, Option } from "@commander-js/extra-typings";

export type Parent = CommandUnknownOpts;

export const COMMON_OPTIONS = "Common options:";
export const JSON_OPTION = ["--json", "print the result as JSON"] as const;
export const REGION_OPTION = ["--region <region>", "the AWS region that Lanyard runs in"] as const;
export const PROFILE_OPTION = ["--profile <profile>", "the AWS profile"] as const;

export const stageOption = () =>
  new Option("--stage <stage>", "the deployment").env("LANYARD_STAGE").default("production");

/** A command that calls AWS. */
export const awsCommand = <Usage extends string>(parent: Parent, usage: Usage) =>
  parent
    .command(usage)
    .optionsGroup(COMMON_OPTIONS)
    .option("--config <file>", "the configuration file")
    .addOption(stageOption())
    .option(...REGION_OPTION)
    .option(...PROFILE_OPTION)
    .optionsGroup("Options:");

/** A command that calls AWS, and takes `--json`. */
export const jsonCommand = <Usage extends string>(parent: Parent, usage: Usage) =>
  awsCommand(parent, usage).option(...JSON_OPTION);
