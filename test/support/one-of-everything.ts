/** A deployment that owns one of everything, beside things that it does not own. */

import { allowing } from "./iam.ts";
import { applyServiceAccount } from "./workloads.ts";
import { aWorld, everyCluster, HOUR } from "./world.ts";

const clusters = { name: "*" };

export const ONE_OF_EVERYTHING = {
  allow: [
    { principals: ["role/*"], clusters, access: ["view", "edit:web"], pod: ["web/*"], irsa: ["web/*"] },
    { principals: ["role/oncall"], clusters, access: ["admin"], maxDuration: "90m", cooldown: "8h" },
    { principals: ["role/dev"], clusters: { tags: { env: "dev" } }, access: ["admin"] },
  ],
  ...everyCluster({ oidc: true, podIdentityAgent: true, createServiceAccounts: true }),
  iam: {
    mode: "enforce",
    policies: { reading: { document: allowing({ Action: "s3:GetObject", Resource: "*" }) } },
    roles: {
      reporter: {
        trust: allowing({ Principal: { Service: "ec2.amazonaws.com" }, Action: "sts:AssumeRole" }),
        policies: ["reading"],
      },
    },
    users: { auditor: { loginProfile: { kubernetesSecret: { clusters: { name: "new" }, namespace: "web" } } } },
    groups: { auditors: { users: ["auditor"] } },
    nodePools: { workers: {} },
  },
};

/** The admin access of `oncall`, and that of `batch`, ends in an hour. */
export async function createOneOfEverything(world) {
  await world.createCluster("new", { namespaces: ["web"], tags: { env: "prod" } });
  await world.createCluster("old", { mode: "CONFIG_MAP", namespaces: ["web"] });
  await world.eks.createAccessEntry({ clusterName: "new", principalArn: await world.createRole("stranger") });
  applyServiceAccount(world, "web/chart", { "eks.amazonaws.com/role-arn": world.roleArn("charted") }, "new");

  const until = ` until=${world.in(HOUR)}`;
  const onBoth = (value, label = "") => ({
    [`lanyard/access${label}/new`]: value,
    [`lanyard/access${label}/old`]: value,
  });
  await world.createRole("dev", onBoth("edit:web"));
  await world.createRole("oncall", { ...onBoth("view"), ...onBoth(`admin${until}`, ".incident") });
  await world.createRole("api", { "lanyard/pod/new": "web/api" });
  await world.createRole("batch", { "lanyard/pod/new": `web/batch${until}`, "lanyard/irsa/old": `web/batch${until}` });
  await world.createRole("worker", { "lanyard/irsa/old": "web/worker" });
  await world.createRole("charted", { "lanyard/irsa/new": "web/chart" });
  await world.settle();
  return world;
}

export const aWorldWithEverything = async () => createOneOfEverything(await aWorld(ONE_OF_EVERYTHING));

/** What each cluster would let each of them do now. */
export function accessIn(world) {
  const levels = (role) => ["new", "old"].map((cluster) => world.levelOf(cluster, role, "web") ?? "-").join(" ");
  const pods = ["new web/api", "new web/batch", "new web/chart", "old web/batch", "old web/worker"];
  return {
    dev: levels("dev"),
    oncall: levels("oncall"),
    pods: pods.filter((pod) => world.roleOfPod(...pod.split(" "))),
  };
}

export const ALL_ACCESS = {
  dev: "edit edit",
  oncall: "admin admin",
  pods: ["new web/api", "new web/batch", "new web/chart", "old web/batch", "old web/worker"],
};

export const AFTER_EXPIRY = {
  ...ALL_ACCESS,
  oncall: "view view",
  pods: ALL_ACCESS.pods.filter((pod) => !/batch/.test(pod)),
};
