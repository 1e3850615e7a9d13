/** All that a story leaves behind, without what differs from run to run. */

import { SecretsManager } from "@aws-sdk/client-secrets-manager";

const VARYING = [
  /\b(AROA|AIDA|AGPA|ANPA|AKIA)[0-9A-Z]{12,}/g,
  /\/id\/[0-9A-F]{32}/g,
  /claim=[\w-]+/g,
  /\d{4}-\d\d-\d\dT[\d:.]+Z/g,
];

const steady = (value) => VARYING.reduce((text, pattern) => text.replace(pattern, "…"), JSON.stringify(value));

function inCluster({ shown, entries, associations, addons, objects }) {
  const resources = ["configmaps", "serviceaccounts", "secrets", "rolebindings", "clusterrolebindings"];
  return [
    ["cluster", shown.name],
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

async function inIam(rig) {
  const { entities, providers } = rig.sandbox.iam().state;
  const secrets = new SecretsManager(rig.sandbox.clientConfig());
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

/** Tombstones and history expire by themselves, and a crash may add to either. */
const lastingIn = async (rig) => (await rig.items()).filter(({ ttl, sk }) => !ttl && sk !== "lease");

const isIndex = ({ pk }) => /^(principals#|pointers$)/.test(pk);

async function inTable(rig) {
  return (await lastingIn(rig))
    .filter((item) => !isIndex(item))
    .map(({ pk, sk, data }) => (/^(status|finding)#/.test(sk) ? [pk, data.word, data.state, data.reason] : [pk, sk]));
}

/** The index of principals, as lines. */
export const indexOf = async (rig) => (await lastingIn(rig)).filter(isIndex).map(({ pk, sk }) => steady([pk, sk]));

/** The keys of what the table holds as made for a role, or needed by it. */
export const heldFor = async (rig, role) =>
  (await lastingIn(rig)).flatMap(({ sk, subject }) =>
    /^(claim|need)#/.test(sk) && subject.endsWith(`/${role}`) ? sk : [],
  );

/** As sorted lines. */
export async function endingOf(rig) {
  const clusters = [...rig.sandbox.clusters(rig).values()].flatMap(inCluster);
  const dead = ["dead letters", rig.backend.queue("dead").messages.size];
  return [...clusters, ...(await inIam(rig)), ...(await inTable(rig)), dead].map(steady).sort();
}
