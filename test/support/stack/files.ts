export const BOUNDARY = "arn:aws:iam::111122223333:policy/lanyard/boundary";
export const TOPIC = "arn:aws:sns:eu-west-1:111122223333:alarms";

/** Uses every setting that changed the stack of version 0.1.0. It is deployed in eu-west-1. */
export const FLEET = `
version: 1
regions: [eu-west-1, us-west-2]
clusters:
  - { match: { name: "*" }, mode: enforce, oidc: true, podIdentityAgent: true, upgradeAuthMode: true }
allow:
  - { principals: ["role/teams/payments/*"], clusters: { name: "*" }, pod: ["payments/*"] }
  - { principals: ["role/terraform/*"], clusters: { name: "*" }, pod: ["infra/*"], trust: check }
  - { principals: ["role/people/*"], clusters: { name: "*" }, access: [view] }
  - { principals: ["role/nodes/*"], clusters: { name: "*" }, node: [linux] }
accounts:
  - { id: "444455556666" }
  - { id: "777788889999", regions: [ap-south-1], role: "arn:aws:iam::777788889999:role/custom" }
iam:
  path: /lanyard/
  boundary: ${BOUNDARY}
  users: { auditor: {} }
sweep: { every: 1h }
deploy:
  alarmTopic: ${TOPIC}
  vpc: { subnets: [subnet-0a, subnet-0b], securityGroups: [sg-0c] }
`;

export const ELEVATION = [
  {
    who: ["sso:Developers"],
    clusters: { name: "*" },
    access: ["edit:web"],
    maxDuration: "1h",
    approvers: ["sso:Leads"],
  },
];

/** Adds to a parsed file every later setting that changes the stack. */
export const withLaterSections = ({ clusters, ...file }) => ({
  ...file,
  clusters: [{ match: { name: "shared" }, mode: "enforce", customResources: true }, ...clusters],
  namespaces: [
    {
      match: "*",
      clusters: { name: "shared" },
      actions: ["s3:GetObject"],
      resources: ["arn:aws:s3:::data/{namespace}/*"],
      kinds: ["PodRole", "Role", "Policy", "PolicyAttachment", "User", "Group"],
      names: ["{namespace}_*"],
    },
  ],
  workloads: { balancer: { clusters: { name: "shared" }, preset: "aws-load-balancer-controller" } },
  organization: { id: "o-a1b2c3d4e5", listRole: "arn:aws:iam::123456789012:role/lanyard-list" },
  elevation: ELEVATION,
  notify: [{ sns: TOPIC, on: ["finding"] }],
});

/** A file with one allow rule for each of many roles. */
export const namingRoles = (count) =>
  JSON.stringify({
    version: 1,
    allow: Array.from({ length: count }, (_, n) => ({
      principals: [`role/services/service-${n}`],
      clusters: { name: "*" },
      pod: [`service-${n}/*`],
    })),
  });

export const accountIds = (count) => Array.from({ length: count }, (_, n) => String(400_000_000_000 + n));

/** Each team has a path in every account, and services in two accounts of its own. */
export const TEAMS = {
  version: 1,
  clusters: [{ match: { name: "*" }, mode: "enforce", oidc: true, podIdentityAgent: true }],
  allow: Array.from({ length: 50 }, (_, n) => ({
    principals: [
      `role/teams/team-${n}/*`,
      ...accountIds(100)
        .splice(2 * n, 2)
        .map((id) => `${id}:role/services/*`),
    ],
    clusters: { name: "*" },
    access: [`edit:team-${n}`],
    pod: [`team-${n}/*`],
  })),
  accounts: accountIds(100).map((id) => ({ id })),
  iam: { path: "/", users: { auditor: {} } },
};

/** Without `elevation`, whose function cannot name so many accounts. */
export const LARGE = JSON.stringify({ ...withLaterSections(TEAMS), elevation: undefined });

/** As the provider describes the table that `lanyard sync --create-table` makes. */
export const EXISTING_TABLE = {
  name: "lanyard-production",
  hashKey: "pk",
  rangeKey: "sk",
  localSecondaryIndexes: [{ name: "subject" }],
  globalSecondaryIndexes: [{ name: "due" }],
};
