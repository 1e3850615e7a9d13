import { amazonCloudwatchObservability } from "./add-ons/amazon-cloudwatch-observability.ts";
import { amazonManagedPrometheus } from "./add-ons/amazon-managed-prometheus.ts";
import { awsEbsCsiDriver } from "./add-ons/aws-ebs-csi-driver.ts";
import { awsEfsCsiDriver } from "./add-ons/aws-efs-csi-driver.ts";
import { awsFsxCsiDriver } from "./add-ons/aws-fsx-csi-driver.ts";
import { awsGatewayApiController } from "./add-ons/aws-gateway-api-controller.ts";
import { awsLoadBalancerController } from "./add-ons/aws-load-balancer-controller.ts";
import { awsLoadBalancerControllerTargetGroups } from "./add-ons/aws-load-balancer-controller-target-groups.ts";
import { awsMountpointS3CsiDriver } from "./add-ons/aws-mountpoint-s3-csi-driver.ts";
import { awsNodeTerminationHandler } from "./add-ons/aws-node-termination-handler.ts";
import { awsPrivatecaIssuer } from "./add-ons/aws-privateca-issuer.ts";
import { certManager } from "./add-ons/cert-manager.ts";
import { clusterAutoscaler } from "./add-ons/cluster-autoscaler.ts";
import { externalDns } from "./add-ons/external-dns.ts";
import { externalSecrets } from "./add-ons/external-secrets.ts";
import { imageBuilder } from "./add-ons/image-builder.ts";
import { karpenter } from "./add-ons/karpenter.ts";
import { pganalyze } from "./add-ons/pganalyze.ts";
import { velero } from "./add-ons/velero.ts";
import { vpcCni } from "./add-ons/vpc-cni.ts";
import type { Preset } from "./types.ts";

export const PRESETS: readonly Preset[] = [
  amazonCloudwatchObservability,
  amazonManagedPrometheus,
  awsEbsCsiDriver,
  awsEfsCsiDriver,
  awsFsxCsiDriver,
  awsGatewayApiController,
  awsLoadBalancerController,
  awsLoadBalancerControllerTargetGroups,
  awsMountpointS3CsiDriver,
  awsNodeTerminationHandler,
  awsPrivatecaIssuer,
  certManager,
  clusterAutoscaler,
  externalDns,
  externalSecrets,
  imageBuilder,
  karpenter,
  pganalyze,
  velero,
  vpcCni,
];
