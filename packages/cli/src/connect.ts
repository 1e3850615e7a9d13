import { SECOND, UserError } from "@lanyard/core";
import { DEFAULT_STAGE } from "@lanyard/deployment";
import { connect } from "@lanyard/operations/connect";
import { readConfig, readLocalConfig } from "./files.ts";
import type { ConnectWith, Io } from "./io.ts";
import type { Output } from "./output.ts";

const CALL_LIMIT = { least: 2 * SECOND, most: 30 * SECOND };

/** Gives up on a call that gets no answer, and says once for each service what the silence is. */
function callTimeoutFor(out: Output, longestWait = CALL_LIMIT.most) {
  const slow = new Set<string>();
  return {
    limit: Math.max(CALL_LIMIT.least, Math.min(longestWait, CALL_LIMIT.most)),
    onSlow(service: string) {
      if (!slow.has(service)) out.warn(`Waiting for ${service} to answer.`);
      slow.add(service);
    },
  };
}

export async function openConnection(io: Io, out: Output, options: ConnectWith) {
  const { config, stage = DEFAULT_STAGE, region, profile, needsFile, table } = options;
  if (!/^[\w.-]{1,200}$/.test(stage))
    throw new UserError(`"${stage}" is not a stage's name. Use letters, digits and hyphens.`);
  // Before any call, so that a wrong file is the first thing that is said.
  const file = config || needsFile ? await readConfig(io, config) : undefined;
  // In `lanyard import --live prod > lanyard.yaml`, the shell has made an empty one already.
  const readFallbackFile = () => readLocalConfig(io, { unlessEmpty: true });
  const { client, now, wait, deferExit } = io;
  const callTimeout = callTimeoutFor(out, options.longestWait);
  const connection = await connect({
    stage,
    region,
    profile,
    client,
    now,
    wait,
    file,
    readFallbackFile,
    table,
    callTimeout,
    asPlanner: options.asPlanner,
    deferExit,
  });
  Object.assign(out, { account: connection.account, region: connection.region });
  return connection;
}
