import { KMS_KEY } from "../resource-types.ts";
import { actions, arns, IN_REGION, SNAPSHOTS, USE_KEYS_FOR_VOLUMES } from "../statements.ts";
import type { Preset, PresetStatement } from "../types.ts";

const OWNER_TAG = "ebs.csi.aws.com/cluster-name";
const VOLUMES = arns("ec2", "volume/*");
const ec2 = (...names: string[]) => actions("ec2", ...names);
const tagged = (key: string) => ({ StringEquals: { [`aws:ResourceTag/${key}`]: "{cluster}" } });

/** AWS's policy for this reads the cluster's name from a session tag, which IRSA does not send. */
const CLUSTER_SCOPED: PresetStatement[] = [
  {
    actions: ec2(
      "DescribeAvailabilityZones",
      "DescribeInstances",
      "DescribeInstanceTypes",
      "DescribeSnapshots",
      "DescribeVolumes",
      "DescribeVolumesModifications",
      "DescribeVolumeStatus",
    ),
    resources: ["*"],
    conditions: IN_REGION,
  },
  {
    actions: ec2("CreateVolume", "CopyVolumes"),
    resources: VOLUMES,
    conditions: { StringEquals: { [`aws:RequestTag/${OWNER_TAG}`]: "{cluster}" } },
  },
  {
    actions: ec2("CreateSnapshot"),
    resources: [SNAPSHOTS],
    conditions: { StringEquals: { [`aws:RequestTag/${OWNER_TAG}`]: "{cluster}" } },
  },
  {
    actions: ec2("CreateTags"),
    resources: [...VOLUMES, SNAPSHOTS],
    conditions: { StringEquals: { "ec2:CreateAction": ["CreateVolume", "CreateSnapshot", "CopyVolumes"] } },
  },
  {
    actions: ec2("AttachVolume", "CopyVolumes", "CreateSnapshot", "DeleteVolume", "DetachVolume", "ModifyVolume"),
    resources: VOLUMES,
    conditions: tagged(OWNER_TAG),
  },
  {
    actions: ec2("CreateVolume", "DeleteSnapshot", "EnableFastSnapshotRestores", "LockSnapshot"),
    resources: [SNAPSHOTS],
    conditions: tagged(OWNER_TAG),
  },
  // Managed node groups set the first tag and Karpenter the second. Other nodes need the third.
  ...["eks:cluster-name", "eks:eks-cluster-name", OWNER_TAG].map((key) => ({
    actions: ec2("AttachVolume", "DetachVolume"),
    resources: arns("ec2", "instance/*"),
    conditions: tagged(key),
  })),
  {
    actions: ec2("CreateTags", "DeleteTags"),
    resources: VOLUMES,
    conditions: {
      ...tagged(OWNER_TAG),
      // DeleteTags with no keys deletes them all.
      "ForAnyValue:StringLike": { "aws:TagKeys": "*" },
      "ForAllValues:StringNotEquals": {
        "aws:TagKeys": [OWNER_TAG, "ebs.csi.aws.com/cluster", "kubernetes.io/created-for/pvc/name"],
      },
    },
  },
];

export const awsEbsCsiDriver: Preset = {
  name: "aws-ebs-csi-driver",
  description: "The EBS CSI driver: makes, attaches and snapshots volumes",
  serviceAccount: "kube-system/ebs-csi-controller-sa",
  sources: [
    { document: "AWS managed policy AmazonEBSCSIDriverPolicyV2", version: "v1" },
    { document: "AWS managed policy AmazonEBSCSIDriverEKSClusterScopedPolicy", version: "v2" },
    { document: "awsdocs/amazon-eks-user-guide: latest/ug/storage/ebs-csi.adoc", version: "03bdcd18101f" },
  ],
  note: `Tag volumes and snapshots that the driver did not make ebs.csi.aws.com/cluster=true. With clusterScoped, each needs ${OWNER_TAG}=<cluster>, and so do self-managed nodes.`,
  inputs: {
    kmsKeys: { type: "list", of: KMS_KEY, description: "your own keys that encrypt volumes" },
    clusterScoped: {
      type: "flag",
      default: false,
      description: "whether it is held to volumes tagged for its cluster",
    },
  },
  policies: [{ name: "AmazonEBSCSIDriverPolicyV2", unless: "clusterScoped" }],
  statements: [
    ...CLUSTER_SCOPED.map((statement) => ({ ...statement, when: "clusterScoped" })),
    ...USE_KEYS_FOR_VOLUMES,
  ],
};
