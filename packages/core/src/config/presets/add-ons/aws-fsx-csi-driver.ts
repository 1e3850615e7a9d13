import { BUCKET } from "../resource-types.ts";
import { actions, allowing, arns, IN_REGION, serviceLinkedRole } from "../statements.ts";
import type { BoundaryException, Preset, PresetStatement } from "../types.ts";

const FILE_SYSTEMS = arns("fsx", "file-system/*");
const OWN_ROLE = serviceLinkedRole("fsx.amazonaws.com", "FSx makes its service-linked role with the first file system");
const DATA_REPOSITORY_ROLES: BoundaryException = {
  why: "FSx makes a service-linked role for each file system that is linked to a bucket",
  actions: actions("iam", "CreateServiceLinkedRole", "AttachRolePolicy", "PutRolePolicy"),
  resource: "role/aws-service-role/s3.data-source.lustre.fsx.amazonaws.com/*",
};

const changeFileSystems = (key: string, value: string): PresetStatement[] => {
  const requested = { [`aws:RequestTag/${key}`]: value };
  const present = { [`aws:ResourceTag/${key}`]: value };
  return [
    { actions: ["fsx:CreateFileSystem"], resources: FILE_SYSTEMS, conditions: { StringEquals: requested } },
    {
      actions: ["fsx:TagResource"],
      resources: FILE_SYSTEMS,
      conditions: { StringEquals: { ...requested, ...present } },
    },
    {
      actions: actions("fsx", "DeleteFileSystem", "UpdateFileSystem"),
      resources: FILE_SYSTEMS,
      conditions: { StringEquals: present },
    },
  ];
};

export const awsFsxCsiDriver: Preset = {
  name: "aws-fsx-csi-driver",
  description: "The FSx for Lustre CSI driver: makes, grows and deletes file systems",
  serviceAccount: "kube-system/fsx-csi-controller-sa",
  sources: [
    { document: "kubernetes-sigs/aws-fsx-csi-driver: docs/iam/shared-policy.json", version: "0469fa439c3d" },
    { document: "kubernetes-sigs/aws-fsx-csi-driver: docs/cluster-tag-isolation.md", version: "0469fa439c3d" },
  ],
  note: "It needs a driver that tags its file systems fsx.csi.aws.com/cluster=true. With clusterScoped, set the driver's --cluster-name, and --cluster-tag-key=eks:eks-cluster-name.",
  inputs: {
    buckets: { type: "list", of: BUCKET, description: "the buckets that file systems are linked to" },
    clusterScoped: {
      type: "flag",
      default: false,
      description: "whether it is held to file systems tagged for its cluster",
    },
  },
  statements: [
    { actions: ["fsx:DescribeFileSystems"], resources: ["*"], conditions: IN_REGION },
    ...changeFileSystems("fsx.csi.aws.com/cluster", "true").map((one) => ({ ...one, unless: "clusterScoped" })),
    ...changeFileSystems("eks:eks-cluster-name", "{cluster}").map((one) => ({ ...one, when: "clusterScoped" })),
    allowing(OWN_ROLE),
    { actions: ["s3:ListBucket"], resources: ["<buckets>"], conditions: { Bool: { "aws:ViaAWSService": "true" } } },
    { ...allowing(DATA_REPOSITORY_ROLES), when: "buckets" },
  ],
  exceptions: [OWN_ROLE, DATA_REPOSITORY_ROLES],
};
