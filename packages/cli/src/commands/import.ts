import { parseArn, UserError } from "@lanyard/core";
import { importFiles, type Place } from "@lanyard/core/import";
import { parseSelector } from "@lanyard/core/requests";
import { readYamlFile } from "../files.ts";
import { type Call, EXIT, type Io } from "../io.ts";

function parseClusterFlag(typed: string): Place {
  const { name, region, account } = parseSelector(typed);
  if (!name) throw new UserError(`--cluster "${typed}" must be one cluster's name or ARN.`);
  return { name, region, account };
}

async function importFromFiles(io: Io, options: Call<"importConfig">["options"], names: string[]) {
  const { cluster, resourcePrefix, oidcProviderArn: provider } = options;
  if (provider !== undefined && !parseArn(provider)?.resource.startsWith("oidc-provider/")) {
    throw new UserError(`--oidc-provider-arn "${provider}" is not the ARN of an OIDC provider.`);
  }
  const files = [];
  for (const name of new Set(names)) files.push({ name, text: await readYamlFile(io, name) });
  const place = cluster === undefined ? undefined : parseClusterFlag(cluster);
  return { ...importFiles(files, { cluster: place, resourcePrefix, oidcProviderArn: provider }), incomplete: false };
}

export default async function run({ io, out, options, args: [files], connect }: Call<"importConfig">) {
  const { live } = options;
  if ((live === undefined) === (files.length === 0)) throw new UserError("Name either files, or --live <cluster>.");
  const { text, notes, incomplete } = await (live === undefined
    ? importFromFiles(io, options, files)
    : // Loaded only here, since files need none of the AWS SDK.
      (await import("@lanyard/operations/import")).importCluster(await connect({ table: "optional" }), live));
  io.stdout.write(text);
  for (const { where, message } of notes) out.warn(`${where}: ${message}`);
  return incomplete ? EXIT.error : EXIT.fine;
}
