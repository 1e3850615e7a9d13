/** The presets that stand for what other tools attach. */

import { presetNamed } from "./resolve.ts";
import { requiredInputs } from "./values.ts";

export interface Equivalent {
  preset: string;
  /** The `with` values that the user must fill in. Each entry lists alternatives. */
  missing: string[][];
  /** The preset allows less. It suits only the add-on itself, and the user should read `note`. */
  narrower: boolean;
  note?: string;
}

const WELL_KNOWN_POLICIES = new Map([
  ["autoScaler", "cluster-autoscaler"],
  ["awsLoadBalancerController", "aws-load-balancer-controller"],
  ["certManager", "cert-manager"],
  ["ebsCSIController", "aws-ebs-csi-driver"],
  ["efsCSIController", "aws-efs-csi-driver"],
  ["externalDNS", "external-dns"],
  ["imageBuilder", "image-builder"],
]);

/** Only where the preset covers the same ground: none of these is wider than the policy that it replaces. */
const MANAGED_POLICIES = new Map([
  ["AmazonEBSCSIDriverPolicy", "aws-ebs-csi-driver"],
  ["AmazonEBSCSIDriverPolicyV2", "aws-ebs-csi-driver"],
  ["AmazonEC2ContainerRegistryPowerUser", "image-builder"],
  ["AmazonEFSCSIDriverPolicy", "aws-efs-csi-driver"],
  ["AmazonEKS_CNI_Policy", "vpc-cni"],
  ["AmazonFSxFullAccess", "aws-fsx-csi-driver"],
  ["AmazonPrometheusRemoteWriteAccess", "amazon-managed-prometheus"],
  ["AWSPrivateCAConnectorForKubernetesPolicy", "aws-privateca-issuer"],
  ["CloudWatchAgentServerPolicy", "amazon-cloudwatch-observability"],
]);

const lastPart = (path: string) => path.slice(path.lastIndexOf("/") + 1);

function equivalent(name: string, policy?: string): Equivalent {
  const preset = presetNamed(name);
  const narrower = !preset.policies?.some((attached) => lastPart(attached.name) === policy);
  return { preset: name, missing: requiredInputs(preset), narrower, ...(preset.note && { note: preset.note }) };
}

/** For a key of eksctl's `wellKnownPolicies`, in any letter case. */
export function presetForWellKnownPolicy(key: string): Equivalent | undefined {
  const [, name] = [...WELL_KNOWN_POLICIES].find(([known]) => known.toLowerCase() === key.trim().toLowerCase()) ?? [];
  return name ? equivalent(name) : undefined;
}

/** For one of AWS's own policies. A customer's policy could hold anything, whatever its name. */
export function presetForManagedPolicy(arn: string): Equivalent | undefined {
  const policy = /^arn:aws[a-z-]*:iam::aws:policy\//.test(arn.trim()) ? lastPart(arn.trim()) : "";
  const name = MANAGED_POLICIES.get(policy);
  return name ? equivalent(name, policy) : undefined;
}
