import { BUCKET, KEY_PREFIX, KMS_KEY } from "../resource-types.ts";
import { actions, arns, IN_REGION, SNAPSHOTS, USE_KEYS_FOR_VOLUMES } from "../statements.ts";
import type { Preset } from "../types.ts";

const DISKS = [...arns("ec2", "volume/*"), SNAPSHOTS];

export const velero: Preset = {
  name: "velero",
  description: "Velero: keeps backups in S3, and snapshots volumes",
  serviceAccount: "velero/velero-server",
  sources: [{ document: "vmware-tanzu/velero-plugin-for-aws: README.md", version: "00a36250aac7" }],
  note: "With snapshots it may copy any volume in the region, so that one cluster can restore another's. It deletes only snapshots tagged velero.io/backup.",
  inputs: {
    buckets: { type: "list", of: BUCKET, required: true, description: "the buckets that hold the backups" },
    prefixes: { type: "list", of: KEY_PREFIX, default: [""], description: "the folders that it is held to" },
    kmsKeys: { type: "list", of: KMS_KEY, description: "your own keys that encrypt the buckets or volumes" },
    snapshots: { type: "flag", default: true, description: "whether it takes EBS snapshots itself" },
  },
  statements: [
    { actions: ["s3:ListBucket"], resources: ["<buckets>"] },
    {
      actions: actions(
        "s3",
        "AbortMultipartUpload",
        "DeleteObject",
        "GetObject",
        "ListMultipartUploadParts",
        "PutObject",
        "PutObjectTagging",
      ),
      resources: ["<buckets>/<prefixes>*"],
    },
    {
      when: "snapshots",
      actions: actions("ec2", "DescribeSnapshots", "DescribeVolumes"),
      resources: ["*"],
      conditions: IN_REGION,
    },
    { when: "snapshots", actions: actions("ec2", "CreateSnapshot", "CreateVolume"), resources: DISKS },
    {
      when: "snapshots",
      actions: ["ec2:CreateTags"],
      resources: DISKS,
      conditions: { StringEquals: { "ec2:CreateAction": ["CreateSnapshot", "CreateVolume"] } },
    },
    {
      when: "snapshots",
      actions: ["ec2:DeleteSnapshot"],
      resources: [SNAPSHOTS],
      conditions: { StringLike: { "aws:ResourceTag/velero.io/backup": "*" } },
    },
    ...USE_KEYS_FOR_VOLUMES,
  ],
};
