/** Everything that can be refused is refused here, before a resource is made. */

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { partitionOf, UserError } from "@lanyard/core";
import { ConfigError, formatProblem, loadConfig } from "@lanyard/core/config";
import { checkExistingTable, checkRegions, checkStage, describeDeployment } from "@lanyard/deployment";
import { refuseStranding } from "./stranded.ts";

async function readConfigText(file: string): Promise<string> {
  const path = resolve($cli.paths.root, file);
  if (!existsSync(path)) throw new UserError(`There is no ${file} beside sst.config.ts. \`lanyard init\` writes one.`);
  return readFile(path, "utf8").catch(({ message }) => {
    throw new UserError(`${file} cannot be read: ${message}`);
  });
}

async function findTable(name: string, required: boolean, parent: $util.Resource): Promise<boolean> {
  const table = await aws.dynamodb.getTable({ name }, { parent }).catch(({ message }) => {
    if (required) throw new UserError(`existingTable is set, and the table ${name} cannot be read: ${message}`);
    // The provider's errors have no codes. If the table is there after all, DynamoDB refuses to make it again.
  });
  if (table) checkExistingTable(table);
  return Boolean(table);
}

async function checkedDeployment(
  parent: $util.Resource,
  file: string,
  { existingTable = false, allowStranded = false },
) {
  const { stage } = $app;
  checkStage(stage);
  const configText = await readConfigText(file);
  const { config, warnings } = loadConfig(configText, file);
  for (const warning of warnings) console.warn(formatProblem(file, warning));

  const [{ accountId }, { region }] = await Promise.all([
    aws.getCallerIdentity({}, { parent }),
    aws.getRegion({}, { parent }),
  ]);
  const target = { config, stage, partition: partitionOf(region), account: accountId, region };
  checkRegions(target, file, configText);
  const deployment = describeDeployment(target);
  const tableExists = await findTable(deployment.table, existingTable, parent);
  if (tableExists && !allowStranded) await refuseStranding(parent, file, target);
  return { target, deployment, configText, tableExists };
}

export const prepareDeployment: typeof checkedDeployment = (...args) =>
  checkedDeployment(...args).catch((error) => {
    // Pulumi shows a RunError without a stack trace.
    throw error instanceof ConfigError || error instanceof UserError ? new $util.RunError(error.message) : error;
  });
