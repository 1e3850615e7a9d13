/** What `lanyard init` writes, below the line that names the schema. */
export const STARTER = `#
# The deployment bundles this file. As it stands it is safe to deploy anywhere: Lanyard watches every
# cluster, reports in \`lanyard status\`, and changes nothing.
# docs/reference/configuration.md describes every key.
version: 1

# Where the clusters are. The default is the region that Lanyard runs in.
# regions: [us-east-1, eu-west-1]

# The first match wins. Nothing is granted on a cluster that matches none.
clusters:
  # When \`lanyard plan\` shows what you expect, enforce one cluster, then more.
  # - match: { name: dev }
  #   mode: enforce
  #   podIdentityAgent: true
  - match: { name: "*" }
    mode: observe

# What a tag may ask for. With no rule, every tag is denied.
# allow:
#   - principals: ["role/teams/payments/*"]
#     clusters: { name: dev }
#     access: [view, "edit:payments"]
#     pod: ["payments/*"]

# Standing requests, which need no tag and no allow rule.
# grants:
#   - principal: sso:PlatformAdmins
#     clusters: { name: "*" }
#     access: [cluster-admin]

# Other accounts. \`lanyard init account\` prints the template that enrols them.
# accounts:
#   - { id: "444455556666", regions: [eu-west-1] }

# deploy:
#   alarmTopic: arn:aws:sns:us-east-1:111122223333:platform-alarms
#   vpc: { subnets: [subnet-0123456789abcdef0], securityGroups: [sg-0123456789abcdef0] }

sweep:
  every: 15m
  # When a change to this file would remove more than this in one place, it waits for \`lanyard approve\`.
  maxRemovals: 25

# How far back \`lanyard history\` and \`lanyard who --at\` can see.
history:
  keep: 400d
`;
