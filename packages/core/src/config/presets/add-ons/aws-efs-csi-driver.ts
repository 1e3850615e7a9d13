import type { Preset } from "../types.ts";

export const awsEfsCsiDriver: Preset = {
  name: "aws-efs-csi-driver",
  description: "The EFS CSI driver: makes and deletes access points",
  serviceAccount: "kube-system/efs-csi-controller-sa",
  sources: [{ document: "AWS managed policy AmazonEFSCSIDriverPolicy", version: "v1" }],
  policies: [{ name: "service-role/AmazonEFSCSIDriverPolicy" }],
};
