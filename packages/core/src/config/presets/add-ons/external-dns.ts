import { HOSTED_ZONE } from "../resource-types.ts";
import { actions } from "../statements.ts";
import type { Preset } from "../types.ts";

export const externalDns: Preset = {
  name: "external-dns",
  description: "ExternalDNS: keeps Route 53 records for Services and Ingresses",
  serviceAccount: "external-dns/external-dns",
  sources: [
    { document: "kubernetes-sigs/external-dns: docs/tutorials/aws.md", version: "0258cf6f8944" },
    { document: "terraform-aws-modules/terraform-aws-eks-pod-identity: external_dns.tf", version: "695d5560a73d" },
  ],
  inputs: {
    hostedZones: {
      type: "list",
      of: HOSTED_ZONE,
      required: true,
      description: "the zones whose records it may change",
    },
  },
  statements: [
    { actions: ["route53:ListHostedZones"], resources: ["*"] },
    // Unless it is given a filter, it reads every zone before it changes any.
    {
      actions: actions("route53", "ListResourceRecordSets", "ListTagsForResource", "ListTagsForResources"),
      resources: ["arn:{partition}:route53:::hostedzone/*"],
    },
    { actions: ["route53:ChangeResourceRecordSets"], resources: ["<hostedZones>"] },
  ],
};
