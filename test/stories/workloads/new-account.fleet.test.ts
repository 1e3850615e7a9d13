import { expect, test } from "vitest";
import { MEMBER } from "../../support/accounts.ts";
import { joinUnit, ORGANIZATION } from "../../support/organization.ts";
import {
  ADD_ONS,
  DNS,
  DNS_POD,
  EXPORTER,
  may,
  podRoles,
  roleFor,
  withWorkloads,
  ZONE,
} from "../../support/pod-roles.ts";
import { claimsIn, loseTable } from "../../support/table.ts";
import { aWorld, MINUTE } from "../../support/world.ts";

const PODS = [
  "kube-system/aws-load-balancer-controller",
  "kube-system/ebs-csi-controller-sa",
  "kube-system/cluster-autoscaler",
  DNS_POD,
  "cert-manager/cert-manager",
  "external-secrets/external-secrets",
];

test("an account joins the unit, and its new cluster's six add-ons get their roles, which go with the cluster", async () => {
  const ebs = { ...ADD_ONS.ebs, with: { clusterScoped: true } };
  const world = await aWorld(withWorkloads({ ...ADD_ONS, ebs }, {}, { organization: ORGANIZATION }));
  const member = joinUnit(world, MEMBER);
  await world.createCluster("prod", { admin: member });
  await world.advance(2 * MINUTE);

  const roles = PODS.map((pod) => roleFor(member, pod));
  expect(new Set(roles)).toEqual(new Set(podRoles(member)));
  expect(podRoles(member)).toHaveLength(6);
  expect(podRoles(world)).toEqual([]);
  expect(await world.findings()).toEqual([]);
  const whoMay = (...call) => PODS.filter((_pod, index) => may(member, roles[index], ...call));
  const secret = (name) => `arn:aws:secretsmanager:us-east-1:${MEMBER}:secret:${name}-AbCdEf`;
  expect(whoMay("secretsmanager:GetSecretValue", secret("prod/database"))).toEqual([PODS[5]]);
  expect(whoMay("secretsmanager:GetSecretValue", secret("staging/database"))).toEqual([]);
  expect(whoMay("route53:ChangeResourceRecordSets", "arn:aws:route53:::hostedzone/ZOTHER")).toEqual([]);
  const writesTxt = { "route53:ChangeResourceRecordSetsRecordTypes": ["TXT"] };
  const zone = `arn:aws:route53:::hostedzone/${ZONE}`;
  expect(whoMay("route53:ChangeResourceRecordSets", zone, writesTxt)).toEqual([DNS_POD, PODS[4]]);
  const onTagged = (action, resource, key, value) =>
    whoMay(action, `arn:aws:${action.split(":")[0]}:us-east-1:${MEMBER}:${resource}`, {
      [`aws:ResourceTag/${key}`]: value,
    });
  const whoControls = (cluster) => [
    onTagged("elasticloadbalancing:DeleteTargetGroup", "targetgroup/web/1", "elbv2.k8s.aws/cluster", cluster),
    onTagged("ec2:DeleteVolume", "volume/vol-1", "ebs.csi.aws.com/cluster-name", cluster),
    onTagged("autoscaling:SetDesiredCapacity", "autoScalingGroup:1", `kubernetes.io/cluster/${cluster}`, "owned"),
  ];
  expect(whoControls("prod")).toEqual([[PODS[0]], [PODS[1]], [PODS[2]]]);
  expect(whoControls("staging")).toEqual([[], [], []]);
  expect(whoMay("iam:PutRolePolicy", roles[0].arn)).toEqual([]);

  const calls = (await world.callsDuring(() => world.sweep())).filter(({ service }) => service === "iam");
  const aboutRoles = calls.filter(({ action, caller }) => caller.account === MEMBER && !action.includes("OpenID"));
  expect(aboutRoles.map(({ action }) => action).sort()).toEqual(["GetAccountAuthorizationDetails", "ListRoles"]);

  await member.eks.deleteCluster({ name: "prod" });
  await world.advance(2 * MINUTE);
  expect([podRoles(member), await member.providers(), await claimsIn(world)]).toEqual([[], [], []]);
  expect(await world.status()).toMatchObject({ clusters: [], requests: [], findings: [] });
});

test("recover finds an enrolled account's workloads again, with no more than Lanyard's own entry allows", async () => {
  const exporter = { ...EXPORTER, clusters: { name: "old" }, method: "irsa" };
  const world = await aWorld(withWorkloads({ dns: DNS, exporter }, {}, { organization: ORGANIZATION }));
  const member = joinUnit(world, MEMBER);
  for (const name of ["prod", "old"]) await world.createCluster(name, { admin: member, namespaces: ["web"] });
  await world.advance(2 * MINUTE);
  expect([roleFor(member, DNS_POD), roleFor(member, "web/exporter", "old")]).not.toContain(undefined);
  const claims = await claimsIn(world);
  await loseTable(world);

  expect(await world.json("recover")).toMatchObject({ changes: [], failures: [] });
  expect(await claimsIn(world)).toEqual(claims);
});
