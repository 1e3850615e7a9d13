import { HOSTED_ZONE } from "../resource-types.ts";
import type { Preset } from "../types.ts";

export const certManager: Preset = {
  name: "cert-manager",
  description: "cert-manager: answers DNS-01 challenges in Route 53",
  serviceAccount: "cert-manager/cert-manager",
  sources: [
    { document: "cert-manager/website: content/docs/configuration/acme/dns01/route53.md", version: "0bf19d3ee589" },
  ],
  inputs: {
    hostedZones: {
      type: "list",
      of: HOSTED_ZONE,
      required: true,
      description: "the zones whose TXT records it may change",
    },
  },
  statements: [
    { actions: ["route53:ListHostedZonesByName"], resources: ["*"] },
    { actions: ["route53:GetChange"], resources: ["arn:{partition}:route53:::change/*"] },
    { actions: ["route53:ListResourceRecordSets"], resources: ["<hostedZones>"] },
    {
      actions: ["route53:ChangeResourceRecordSets"],
      resources: ["<hostedZones>"],
      conditions: { "ForAllValues:StringEquals": { "route53:ChangeResourceRecordSetsRecordTypes": "TXT" } },
    },
  ],
};
