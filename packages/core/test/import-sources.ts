/** Other tools' files, and what they import as. */

import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { loadConfig } from "../src/config/load.ts";
import { importFiles } from "../src/import/files.ts";
import { formatWord } from "../src/requests/words.ts";

export const sample = (name) => readFileSync(new URL(`samples/${name}.yaml`, import.meta.url), "utf8");
export const role = (name) => `arn:aws:iam::111122223333:role/${name}`;
export const PROD = { cluster: { name: "prod" } };

/** Each source is a file's text, or its documents. */
export function imported(sources, options: object = PROD) {
  const textOf = (source) =>
    typeof source === "string"
      ? source
      : [source]
          .flat()
          .map((one) => stringify(one))
          .join("---\n");
  const { text, notes } = importFiles(
    sources.map((source, index) => ({ name: `${index}.yaml`, text: textOf(source) })),
    options,
  );
  const { config } = loadConfig(text);
  return {
    text,
    config,
    file: parse(text),
    notes: notes.map(({ where, message }) => `${where}: ${message}`),
    grants: config.grants.map(({ principal, words }) => `${principal.name} ${words.map(formatWord).join(" ")}`),
  };
}

export const saying = (...parts) => parts.map((part) => expect.stringContaining(part));
export const awsAuth = (rows, metadata = {}) => ({
  kind: "ConfigMap",
  metadata: { name: "aws-auth", ...metadata },
  data: { mapRoles: stringify(rows, { version: "1.1" }) },
});
export const row = (name, groups, username = "u:{{SessionName}}") => ({ rolearn: role(name), username, groups });
export const eksctl = (rest) => ({ kind: "ClusterConfig", metadata: { name: "prod" }, ...rest });
export const manifest = (kind, name, spec, namespace = "web") => ({
  apiVersion: "aws-iam.redradrat.xyz/v1beta1",
  kind,
  metadata: { name, namespace },
  spec,
});
