import { Option } from "@commander-js/extra-typings";
import { jsonCommand, type Parent } from "./shared.ts";

const ELEVATE_EXAMPLES = `
Examples:
  lanyard elevate prod admin:payments --for 1h --reason "INC-4711" --wait
  lanyard elevate prod view edit:web --for 30m --reason "slow checkout"`;

export const homeAccountOption = () =>
  new Option("--account <id>", "the account that Lanyard runs in (default: your own)").env("LANYARD_ACCOUNT");

const elevationCommand = <Usage extends string>(parent: Parent, usage: Usage) =>
  jsonCommand(parent, usage).addOption(homeAccountOption());

export function defineElevationCommands(program: Parent) {
  program.commandsGroup("For one person:");
  const elevate = elevationCommand(program, "elevate <cluster> <levels...>")
    .description("ask for more access, for yourself and for a time")
    .requiredOption("--for <duration>", "how long, from when it is granted, such as 1h")
    .requiredOption("--reason <text>", "why, for the approver and the history")
    .option("--wait", "wait for the answer, and for the access")
    .option("--timeout <duration>", "how long to wait", "1h")
    .addHelpText("after", ELEVATE_EXAMPLES);
  const elevations = program.command("elevations").description("list, approve, deny or end elevations");
  return {
    elevate,
    listElevations: elevationCommand(elevations, "list").description("list yours, and those that you may approve"),
    approveElevation: elevationCommand(elevations, "approve <id>")
      .description("show a request, and approve it")
      .option("--yes", "do not ask first"),
    denyElevation: elevationCommand(elevations, "deny <id>").description("deny a request"),
    endElevation: elevationCommand(elevations, "end <id>")
      .description("end an elevation early, or withdraw a request")
      .option("--wait", "wait until the access is gone")
      .option("--timeout <duration>", "how long to wait", "5m"),
  };
}
