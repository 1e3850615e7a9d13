/** All that a story leaves behind, without what differs from run to run. */

import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { conditionOf, POD_ROLES } from "../../support/custom-resources.ts";
import { outlineOfTable } from "../../support/table.ts";

const VARYING = [
  /\b(AROA|AIDA|AGPA|ANPA|AKIA)[0-9A-Z]{12,}/g,
  /\/id\/[0-9A-F]{32}/g,
  /elevation-[0-9a-f]{12}/g,
  /claim=[\w-]+/g,
  // The credentials in a User's Secrets.
  /(?<="(id|secret|password)":")[\w+/=]{20,}/g,
  // The end of a pod's role's name, which follows from its namespace's uid.
  /(?<=-)[0-9a-f]{12}\b/g,
  /\d{4}-\d\d-\d\dT[\d:.]+Z/g,
];

const stableText = (value) => VARYING.reduce((text, pattern) => text.replace(pattern, "…"), JSON.stringify(value));

function inCluster({ shown, entries, associations, addons, objects }) {
  const resources = ["configmaps", "serviceaccounts", "secrets", "rolebindings", "clusterrolebindings", "clusterroles"];
  return [
    ["cluster", shown.name],
    ...objects.list("customresourcedefinitions").map(({ metadata }) => [metadata.name, metadata.annotations]),
    ...objects.list(POD_ROLES).map((one) => [one.metadata.name, conditionOf(one)]),
    ...[...entries].map(([arn, { shown, policies }]) => [
      arn,
      shown.username,
      shown.kubernetesGroups,
      shown.tags,
      [...policies].sort(),
    ]),
    ...[...associations].map(([key, { roleArn, tags }]) => [key, roleArn, tags]),
    ...[...addons].map(([name, { tags }]) => [name, tags]),
    ...resources
      .flatMap((resource) => objects.list(resource))
      .map(({ metadata: { namespace, name, annotations }, ...object }) => [namespace, name, annotations, object]),
  ];
}

async function inIam(world) {
  const { entities, providers } = world.sandbox.iam().state;
  const secrets = new SecretsManager(world.sandbox.clientConfig());
  const { keys = [] } = entities.get("user/auditor") ?? {};
  const stored = await Promise.all(
    ["accesskey", "login"].map((type) =>
      secrets.getSecretValue({ SecretId: `lanyard/production/auditor/${type}` }).then(
        ({ SecretString }) => [type, { holdsLiveKey: keys.some(({ secret }) => SecretString.includes(secret)) }],
        () => [type, "no secret"],
      ),
    ),
  );
  return [
    ...stored,
    ...[...providers].map(([arn, { clients, tags }]) => [arn, clients, tags]),
    ...[...entities.values()]
      .filter(({ name }) => name !== "lanyard")
      .map(({ arn, tags, trust, attached, inline, links, keys, password, versions }) => {
        const document = versions.find(({ isDefault }) => isDefault)?.document;
        return [arn, { tags, trust, attached, inline, links, keys: keys.length, password, document }];
      }),
  ];
}

/** The index of principals, as lines. */
export const indexOf = async (world) => (await outlineOfTable(world)).index.map(stableText);

/** As sorted lines. */
export async function endingOf(world) {
  const clusters = [...world.sandbox.clusters(world).values()].flatMap(inCluster);
  const dead = ["dead letters", world.backend.queue("dead").messages.size];
  return [...clusters, ...(await inIam(world)), ...(await outlineOfTable(world)).records, dead].map(stableText).sort();
}
