import { BUCKET } from "../resource-types.ts";
import { actions, allowing, IN_REGION, serviceLinkedRole } from "../statements.ts";
import type { Preset } from "../types.ts";

const LATTICE_ROLE = serviceLinkedRole(
  "vpc-lattice.amazonaws.com",
  "VPC Lattice makes its service-linked role on first use",
);
const LOG_DELIVERY_ROLE = serviceLinkedRole(
  "delivery.logs.amazonaws.com",
  "Access logs are delivered by a service-linked role",
);

export const awsGatewayApiController: Preset = {
  name: "aws-gateway-api-controller",
  description: "The Gateway API controller: manages VPC Lattice",
  serviceAccount: "aws-application-networking-system/gateway-api-controller",
  sources: [
    {
      document: "aws/aws-application-networking-k8s: files/controller-installation/recommended-inline-policy.json",
      version: "97538159680c",
    },
    {
      document: "terraform-aws-modules/terraform-aws-eks-pod-identity: aws_gateway_controller.tf",
      version: "15768fba4c57",
    },
  ],
  note: "Clusters share service networks, so it reaches all of VPC Lattice in the region. An AccessLogPolicy needs accessLogs, and logBuckets too if it writes to S3.",
  inputs: {
    accessLogs: { type: "flag", default: false, description: "whether it sets up access logs" },
    logBuckets: { type: "list", of: BUCKET, description: "the buckets for access logs, whose policies it may rewrite" },
  },
  statements: [
    {
      actions: [
        "vpc-lattice:*",
        "acm:ListCertificates",
        ...actions("ec2", "DescribeSecurityGroups", "DescribeSubnets", "DescribeTags", "DescribeVpcs"),
        // Each also needs the right to tag in the resource's own service.
        ...actions("tag", "GetResources", "TagResources", "UntagResources"),
      ],
      resources: ["*"],
      conditions: IN_REGION,
    },
    allowing(LATTICE_ROLE),
    {
      when: "accessLogs",
      actions: [
        ...actions(
          "logs",
          "CreateLogDelivery",
          "DeleteLogDelivery",
          "GetLogDelivery",
          "ListLogDeliveries",
          "UpdateLogDelivery",
        ),
        ...actions("logs", "DescribeLogGroups", "DescribeResourcePolicies", "PutResourcePolicy"),
        "firehose:TagDeliveryStream",
      ],
      resources: ["*"],
      conditions: IN_REGION,
    },
    { ...allowing(LOG_DELIVERY_ROLE), when: "accessLogs" },
    { actions: actions("s3", "GetBucketPolicy", "PutBucketPolicy"), resources: ["<logBuckets>"] },
  ],
  exceptions: [LATTICE_ROLE, LOG_DELIVERY_ROLE],
};
