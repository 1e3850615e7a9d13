/** What stops a plan of the module, before anything is changed. */

import { createHash } from "node:crypto";
import { parseArn, partitionOf } from "@lanyard/core";
import type { Config } from "@lanyard/core/config";
import { sortedSet } from "@lanyard/core/plan";
import { FUNCTION_FILES } from "../functions.ts";
import { condition } from "./common.ts";
import { block, call, commented, expression, interpolated, nested, resource } from "./hcl.ts";

/** Git may check the same file out with either line ending. */
function hashesOf(bytes: Buffer): string[] {
  const text = bytes.toString("latin1");
  const forms = [text, text.replace(/\r?\n/g, "\n"), text.replace(/\r?\n/g, "\r\n")];
  return sortedSet(forms.map((form) => createHash("sha256").update(form, "latin1").digest("hex")));
}

const EXPORT = "`npx lanyard export terraform --config {{abspath(local.config_file)}} --out {{abspath(path.module)}}`";

/** As `checkRegions` refuses them. */
function regionConditions({ regions = [], accounts, organization, notify = [], deploy }: Config) {
  const named = sortedSet([
    ...regions,
    ...accounts.flatMap((account) => account.regions ?? []),
    ...(organization?.regions ?? []),
    ...notify.flatMap(({ receiver }) => (receiver.type === "sns" && parseArn(receiver.topic)?.region) || []),
  ]);
  const topicRegion = deploy.alarmTopic && parseArn(deploy.alarmTopic)?.region;
  return [
    ...sortedSet(named.map(partitionOf)).map((partition) =>
      condition(
        `local.partition == "${partition}"`,
        interpolated(
          `lanyard.yaml names ${named.find((region) => partitionOf(region) === partition)}, ` +
            "which is in another partition than {{local.region}}, and needs its own deployment.",
        ),
      ),
    ),
    ...(topicRegion
      ? [
          condition(
            `local.region == "${topicRegion}"`,
            interpolated("The alarm topic in lanyard.yaml must be in {{local.region}}, where the alarms are."),
          ),
        ]
      : []),
  ];
}

/** `path` leads from the module to the file that it is exported from. */
export function checkBlocks(config: Config, { bytes, path }: { bytes: Buffer; path: string }): string[] {
  const copy = `"\${path.module}/${FUNCTION_FILES.config}"`;
  return [
    block("locals", {
      exported_from: call("join", "/", [expression("path.module"), path]),
      config_file: expression("coalesce(var.config_file, local.exported_from)"),
      config_found: expression("var.config_file != null || fileexists(local.exported_from)"),
      exported_sha256: hashesOf(bytes),
    }),
    commented(
      "The functions hold lanyard.yaml and their permissions come from it, so a change to it takes another export.",
      resource("terraform_data", "checks", {
        input: expression("local.table_name"),
        lifecycle: nested({
          precondition: [
            condition(
              "local.config_found ? contains(local.exported_sha256, filesha256(local.config_file)) : true",
              interpolated(`{{abspath(local.config_file)}} has changed since this module was exported. Run ${EXPORT}.`),
            ),
            condition(
              `contains(local.exported_sha256, filesha256(${copy}))`,
              interpolated(
                `The lanyard.yaml in {{path.module}} is only a copy. Make the change in {{abspath(local.config_file)}}, and run ${EXPORT}.`,
              ),
            ),
            ...regionConditions(config),
          ],
        }),
      }),
    ),
    block('check "config_file"', {
      assert: condition(
        "local.config_found",
        interpolated(
          "There is no {{abspath(local.exported_from)}}, so a change to it goes unnoticed. Set config_file.",
        ),
      ),
    }),
  ];
}
