import { BUCKET, DIRECTORY_BUCKET, KEY_PREFIX, KMS_KEY } from "../resource-types.ts";
import { actions } from "../statements.ts";
import type { Preset } from "../types.ts";

const OBJECTS = ["<buckets>/<prefixes>*"];

export const awsMountpointS3CsiDriver: Preset = {
  name: "aws-mountpoint-s3-csi-driver",
  description: "Mountpoint for Amazon S3: mounts buckets as volumes",
  serviceAccount: "kube-system/s3-csi-driver-sa",
  sources: [{ document: "awslabs/mountpoint-s3: doc/CONFIGURATION.md", version: "0398a86e0ee4" }],
  note: "prefixes limits the objects that it reads and writes. It may still list the whole bucket, and use all of a directory bucket.",
  inputs: {
    buckets: { type: "list", of: BUCKET, description: "the buckets that it mounts" },
    directoryBuckets: { type: "list", of: DIRECTORY_BUCKET, description: "the directory buckets that it mounts" },
    prefixes: { type: "list", of: KEY_PREFIX, default: [""], description: "the folders that it is held to" },
    kmsKeys: { type: "list", of: KMS_KEY, description: "your own keys that encrypt the buckets" },
    readOnly: { type: "flag", default: false, description: "whether it may only read" },
  },
  needsOneOf: ["buckets", "directoryBuckets"],
  statements: [
    { actions: ["s3:ListBucket"], resources: ["<buckets>"] },
    { actions: ["s3:GetObject"], resources: OBJECTS },
    {
      unless: "readOnly",
      actions: actions("s3", "AbortMultipartUpload", "DeleteObject", "PutObject"),
      resources: OBJECTS,
    },
    { unless: "readOnly", actions: ["s3express:CreateSession"], resources: ["<directoryBuckets>"] },
    {
      when: "readOnly",
      actions: ["s3express:CreateSession"],
      resources: ["<directoryBuckets>"],
      conditions: { StringEquals: { "s3express:SessionMode": "ReadOnly" } },
    },
    {
      actions: actions("kms", "Decrypt", "GenerateDataKey"),
      resources: ["<kmsKeys>"],
      conditions: { StringLike: { "kms:ViaService": "s3*" } },
    },
  ],
};
