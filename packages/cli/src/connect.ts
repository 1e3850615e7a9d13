/** Gives a command its runtime, with the caller's own credentials. */

import { ListTablesCommand } from "@aws-sdk/client-dynamodb";
import { GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import { REGION, UserError } from "@lanyard/core";
import { tableName } from "@lanyard/deployment";
import { withPlacements } from "@lanyard/engine/declared/placements";
import { messageOf, unlessMissing } from "@lanyard/engine/errors";
import { createRuntime, type Observer, type Runtime } from "@lanyard/engine/runtime";
import { DEPLOYMENT, type DeploymentRecord, LAST_SYNC } from "@lanyard/engine/state/fleet";
import { Table } from "@lanyard/engine/state/table";
import { withOptionalTable } from "@lanyard/operations/no-table";
import { type ConfigFile, configFrom, localConfig, readConfig } from "./files.ts";
import type { Common, Io } from "./io.ts";

export interface Needs {
  /** `file`: --config or ./lanyard.yaml. `recorded`, the default: --config, or what the table says is in force. */
  config?: "file" | "recorded";
  /** With `optional`, a missing table reads as an empty one. With `unchecked`, the command sees to it. */
  table?: "required" | "optional" | "unchecked";
  happened?: Observer["happened"];
}

/** What kept STS from answering, and what to do about it. */
function causeOf(error: unknown, region: string, profile = process.env.AWS_PROFILE): string {
  const { name, code, message } = error as NodeJS.ErrnoException;
  if (name === "CredentialsProviderError" || name === "TokenProviderError")
    return `No AWS credentials were found${profile ? ` for the profile ${profile}` : ""}: ${message}\nSign in, as with \`aws sso login\`, or check --profile and AWS_PROFILE.`;
  if (name === "TimeoutError" || /^E[A-Z_]+$/.test(code ?? ""))
    return `AWS cannot be reached in ${region}: ${message || code}\nCheck --region, AWS_ENDPOINT_URL and your connection.`;
  return `AWS refused your credentials: ${messageOf(error)}\nSign in again, or check --profile and that ${region} is enabled for the account.`;
}

async function identify(io: Io, { region: typed, profile }: Common) {
  const client = { ...(profile && { profile }), ...io.client };
  // The `aws` command reads AWS_DEFAULT_REGION, and the SDK does not.
  const named = (typed ?? client.region ?? process.env.AWS_REGION ?? process.env.AWS_DEFAULT_REGION)
    ?.toString()
    .trim()
    .toLowerCase();
  if (named && !REGION.test(named)) throw new UserError(`"${named}" is not an AWS region, such as eu-west-1.`);
  const sts = new STSClient({
    requestHandler: { connectionTimeout: 5_000 },
    ...client,
    ...(named && { region: named }),
  });
  const region = await sts.config.region().catch(() => {
    throw new UserError(
      `No AWS region is set${profile ? ` for the profile ${profile}` : ""}. Pass --region, or set AWS_REGION.`,
    );
  });
  const { Account: account = "" } = await sts.send(new GetCallerIdentityCommand()).catch((error) => {
    throw new UserError(causeOf(error, region, profile));
  });
  return { client, region, account };
}

async function noTable({ table, region, account }: Runtime): Promise<UserError> {
  const prefix = tableName("");
  const listing = table.client.send(new ListTablesCommand({ ExclusiveStartTableName: prefix }));
  // It only improves the message, so the caller need not be allowed to list tables.
  const { TableNames = [] } = await listing.catch(() => ({ TableNames: [] }));
  const stages = TableNames.flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
  return new UserError(
    `There is no table ${table.name} in ${region} of account ${account}.\n` +
      (stages.length > 0 ? `For --stage, this region has: ${stages.join(", ")}. Otherwise check` : "Check --stage,") +
      " --region and --profile, or deploy Lanyard, or run `lanyard sync --create-table`.",
  );
}

async function recordedConfig(io: Io, { table }: Runtime): Promise<ConfigFile | undefined> {
  const read = (key: typeof DEPLOYMENT) => unlessMissing(table.get<DeploymentRecord>(key));
  const recorded = (await read(DEPLOYMENT)) ?? (await read(LAST_SYNC));
  if (recorded) return configFrom(recorded.data.configText, "the deployed lanyard.yaml");
  // In `lanyard import --live prod > lanyard.yaml`, the shell has made an empty one already.
  return localConfig(io, { unlessEmpty: true });
}

/** False where `optional` found none, and put an empty one in its place. */
export const hasTable = ({ table }: Runtime): boolean => table.constructor === Table;

export async function connect(io: Io, options: Common, needs: Needs = {}): Promise<Runtime> {
  const { config: source = "recorded", table = "required", happened } = needs;
  if (!/^[\w.-]{1,200}$/.test(options.stage))
    throw new UserError(`"${options.stage}" is not a stage's name. Use letters, digits and hyphens.`);
  // Before any call, so that a wrong file is the first thing that is said.
  const named = options.config || source === "file" ? await readConfig(io, options.config) : undefined;
  const place = await identify(io, options);
  const runtimeFor = ({ config, digest, text }: ConfigFile) =>
    createRuntime({
      ...place,
      ...{ config, configDigest: digest, configText: text, stage: options.stage, now: io.now },
      ownCredentials: false,
      // The next tick, or the next sync, finds the work.
      notify: async () => {},
      observer: { log() {}, count() {}, happened },
    });
  const empty = configFrom("version: 1");
  const runtime = runtimeFor(named ?? (await recordedConfig(io, runtimeFor(empty))) ?? empty);
  if (table === "unchecked") return runtime;

  const [readable, placed] = await Promise.all([withOptionalTable(runtime), unlessMissing(withPlacements(runtime))]);
  if (table === "optional" || hasTable(readable)) return { ...(placed ?? runtime), table: readable.table };
  throw await noTable(runtime);
}
