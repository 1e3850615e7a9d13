import { defineAuditCommands } from "./audit.ts";
import { defineDailyCommands } from "./daily.ts";
import { defineElevationCommands } from "./elevation.ts";
import { defineMovingCommands } from "./moving.ts";
import { defineSetupCommands } from "./setup.ts";
import type { Parent } from "./shared.ts";

/** In the order of `--help`. */
export const defineCommands = (program: Parent) => ({
  ...defineSetupCommands(program),
  ...defineDailyCommands(program),
  ...defineElevationCommands(program),
  ...defineAuditCommands(program),
  ...defineMovingCommands(program),
});
