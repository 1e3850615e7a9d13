import { parseArn, UserError } from "@lanyard/core";
import { type Imported, importFiles, importLive, type OperatorFlags, type Place } from "@lanyard/core/import";
import { parseSelector } from "@lanyard/core/requests";
import { readYamlFile } from "../files.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { Output } from "../output.ts";

type Options = Common & OperatorFlags & { cluster?: string; live?: string };

type Result = Imported & { incomplete?: boolean };

function placeIn(typed: string): Place {
  const { name, region, account } = parseSelector(typed);
  if (!name) throw new UserError(`--cluster "${typed}" must be one cluster's name or ARN.`);
  return { name, region, account };
}

async function fromFiles(io: Io, options: Options, names: string[]): Promise<Result> {
  const { cluster, resourcePrefix, oidcProviderArn: provider } = options;
  if (provider !== undefined && !parseArn(provider)?.resource.startsWith("oidc-provider/")) {
    throw new UserError(`--oidc-provider-arn "${provider}" is not the ARN of an OIDC provider.`);
  }
  const files = [];
  for (const name of new Set(names)) files.push({ name, text: await readYamlFile(io, name) });
  const place = cluster === undefined ? undefined : placeIn(cluster);
  return importFiles(files, { cluster: place, resourcePrefix, oidcProviderArn: provider });
}

/** The AWS SDK is loaded only here, since files need none of it. */
async function fromCluster(io: Io, options: Options, typed: string): Promise<Result> {
  const [{ connect }, { viewOf }, { readLive }] = await Promise.all([
    import("../connect.ts"),
    import("@lanyard/operations/locate"),
    import("@lanyard/operations/import"),
  ]);
  const runtime = await connect(io, options, { table: "optional" });
  const live = await readLive(await viewOf(runtime, typed));
  return { ...importLive(live), incomplete: live.unread.length > 0 };
}

export default async function importCommand(io: Io, options: Options, files: string[]) {
  const { live } = options;
  if ((live === undefined) === (files.length === 0)) throw new UserError("Name either files, or --live <cluster>.");
  const { text, notes, incomplete } = await (live === undefined
    ? fromFiles(io, options, files)
    : fromCluster(io, options, live));
  io.stdout.write(text);
  const out = new Output(io);
  for (const { where, message } of notes) out.warn(`${where}: ${message}`);
  return incomplete ? EXIT.error : EXIT.fine;
}
