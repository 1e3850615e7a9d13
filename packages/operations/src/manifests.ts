/** Custom resources without AWS: the definitions to install, and what the rules would say to a team's manifests. */

import {
  CLUSTER_NAME,
  type Cluster,
  invalid,
  parseClusterArn,
  partitionOf,
  readYaml,
  type Tags,
  UserError,
  type Verdict,
} from "@lanyard/core";
import { type Config, PODS_PATH } from "@lanyard/core/config";
import {
  type CustomResource,
  decideResources,
  formatResource,
  podRoleIn,
  readResource,
} from "@lanyard/core/namespaces";
import { matchesCluster } from "@lanyard/core/policy";
import { CUSTOM_KINDS, customResourceManifests } from "@lanyard/deployment";
import { stringify } from "yaml";

export function renderDefinitions({ operator = false }): string {
  const kinds = CUSTOM_KINDS.filter(({ kind }) => operator || kind === "PodRole");
  return customResourceManifests(kinds)
    .map((manifest) => stringify(manifest, { aliasDuplicateObjects: false, version: "1.1" }))
    .join("---\n");
}

export interface ManifestTarget {
  /** A name or an ARN. */
  cluster: string;
  account?: string;
  region?: string;
  tags: Tags;
  /** For manifests that name none. */
  namespace: string;
  oidcProvider?: string;
}

export interface ManifestAnswer extends Verdict {
  file: string;
  line: number;
  /** Absent where none could be read. */
  resource?: string;
}

type Found = Pick<ManifestAnswer, "file" | "line"> & { read: CustomResource | { problem: string } };

/** Gives undefined for each object of another kind. */
function readObjects(file: string, text: string, namespace: string): (Found | undefined)[] {
  const parsed = readYaml(text);
  if ("problems" in parsed)
    return parsed.problems.map(({ line, message }) => ({ file, line, read: { problem: message } }));
  return parsed.documents.flatMap(({ value, lineOf }) => {
    const { items } = value as { items?: unknown };
    const objects = Array.isArray(items) ? items.map((item, index) => [item, ["items", index]]) : [[value, []]];
    return objects.map(([object, path]) => {
      const read = readResource(object, namespace);
      return read && { file, line: lineOf(path), read };
    });
  });
}

/** Nothing is guessed: where an answer could turn on something that was not given, that is asked for. */
function clusterFor(
  { clusters, namespaces = [] }: Config,
  target: ManifestTarget,
  resources: CustomResource[],
): Cluster {
  const given = { ...target, name: target.cluster, ...parseClusterArn(target.cluster) };
  const { name, account = "000000000000", region = "us-east-1", tags } = given;
  if (!CLUSTER_NAME.test(name)) throw new UserError(`--cluster "${name}" is not a cluster's name or ARN.`);
  if (!/^\d{12}$/.test(account)) throw new UserError(`--account "${account}" is not 12 digits.`);
  const cluster = {
    arn: `arn:${partitionOf(region)}:eks:${region}:${account}:cluster/${name}`,
    account,
    region,
    name,
    tags,
  };

  const rules = [...clusters.map(({ match }) => ({ clusters: match })), ...namespaces].filter((rule) =>
    matchesCluster({ name: rule.clusters.name }, cluster),
  );
  const roles = resources.map((one) => "request" in one && podRoleIn(one.request)?.role);
  const text = JSON.stringify([rules, roles]);
  for (const part of ["account", "region"] as const) {
    if (given[part] || !(text.includes(`{${part}}`) || text.includes(`"${part}":`))) continue;
    throw new UserError(`The answer may depend on the cluster's ${part}. Add --${part}, or give the cluster's ARN.`);
  }
  const [key] = rules
    .flatMap((rule) => Object.keys(rule.clusters.tags ?? {}))
    .filter((one) => !Object.hasOwn(tags, one));
  if (!key) return cluster;
  throw new UserError(
    `The answer may depend on the cluster's tag ${key}. Add --tag ${key}=<value>, with no value if it has none.`,
  );
}

/** What the cluster would answer if these were its only resources. */
export function validateManifests(config: Config, files: { file: string; text: string }[], target: ManifestTarget) {
  const objects = files.flatMap(({ file, text }) => readObjects(file, text, target.namespace));
  // As kubectl does. A template that failed earlier in a pipe must not pass for one that is allowed.
  if (objects.length === 0) throw new UserError("There are no manifests to check: what was given is empty.");
  const found = objects.flatMap((one) => one ?? []);
  const resources = found.flatMap(({ read }) => ("meta" in read ? read : []));
  const cluster = clusterFor(config, target, resources);
  const { oidcProvider } = target;
  const decisions = decideResources({ config, cluster, resources, oidcProvider, reservedPaths: [PODS_PATH] });
  const verdicts = new Map(decisions.map(({ meta, verdict }) => [formatResource(meta), verdict]));
  const last = new Map(resources.map((one) => [formatResource(one.meta), one]));

  return found.flatMap(({ file, line, read }): ManifestAnswer[] => {
    if (!("meta" in read)) return [{ file, line, ...invalid("InvalidResource", read.problem) }];
    const resource = formatResource(read.meta);
    const isReplaced = last.get(resource) !== read;
    const verdict = isReplaced
      ? invalid("InvalidResource", "A later manifest has the same name.")
      : verdicts.get(resource);
    return verdict ? [{ file, line, resource, ...verdict }] : [];
  });
}
