import { expect, test } from "vitest";
import { MEMBER } from "../../support/accounts.ts";
import { joinUnit, ORGANIZATION } from "../../support/organization.ts";
import { ADD_ONS, DNS_POD, may, podRoles, roleFor, withWorkloads, ZONE } from "../../support/pod-roles.ts";
import { claimsIn } from "../../support/table.ts";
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
  const world = await aWorld(withWorkloads(ADD_ONS, {}, { organization: ORGANIZATION }));
  const member = joinUnit(world, MEMBER);
  await world.createCluster("prod", { admin: member });
  await world.advance(2 * MINUTE);

  const roles = PODS.map((pod) => roleFor(member, pod));
  expect(new Set(roles)).toEqual(new Set(podRoles(member)));
  expect(podRoles(member)).toHaveLength(6);
  expect(podRoles(world)).toEqual([]);
  expect(await world.findings()).toEqual([]);
  const whoMay = (action, resource) => PODS.filter((_pod, index) => may(member, roles[index], action, resource));
  const secret = (name) => `arn:aws:secretsmanager:us-east-1:${MEMBER}:secret:${name}-AbCdEf`;
  expect(whoMay("secretsmanager:GetSecretValue", secret("prod/database"))).toEqual([PODS[5]]);
  expect(whoMay("secretsmanager:GetSecretValue", secret("staging/database"))).toEqual([]);
  expect(whoMay("route53:ChangeResourceRecordSets", `arn:aws:route53:::hostedzone/${ZONE}`)).toContain(DNS_POD);
  expect(whoMay("route53:ChangeResourceRecordSets", "arn:aws:route53:::hostedzone/ZOTHER")).toEqual([]);

  const calls = (await world.callsDuring(() => world.sweep())).filter(({ service }) => service === "iam");
  const aboutRoles = calls.filter(({ action, caller }) => caller.account === MEMBER && !action.includes("OpenID"));
  expect(aboutRoles.map(({ action }) => action).sort()).toEqual(["GetAccountAuthorizationDetails", "ListRoles"]);

  await member.eks.deleteCluster({ name: "prod" });
  await world.advance(2 * MINUTE);
  expect([podRoles(member), await member.providers(), await claimsIn(world)]).toEqual([[], [], []]);
  expect(await world.status()).toMatchObject({ clusters: [], requests: [], findings: [] });
});
