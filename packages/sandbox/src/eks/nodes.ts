/** Managed node groups and Fargate profiles, whose roles EKS maps by itself. */

import type * as sdk from "@aws-sdk/client-eks";
import { parse, stringify } from "yaml";
import type { Cloud } from "../cloud.ts";
import { authModeOf, childArn, type EksCluster, inUse, invalid, notFound } from "./cluster.ts";
import { addEntry } from "./entries.ts";
import { type Operations, paged } from "./operations.ts";

const EXTRA_GROUPS: Record<string, string[]> = {
  EC2_WINDOWS: ["eks:kube-proxy-windows"],
  FARGATE_LINUX: ["system:node-proxier"],
};

/** EKS writes the whole key anew, as any YAML library would. */
function editRoles({ objects }: EksCluster, edit: (rows: { rolearn?: string }[]) => object[]) {
  const current = objects.get("configmaps", "kube-system", "aws-auth") ?? {
    metadata: { name: "aws-auth", namespace: "kube-system" },
  };
  const data = current.data as Record<string, string> | undefined;
  objects.put("configmaps", {
    ...current,
    data: { ...data, mapRoles: stringify(edit(parse(data?.mapRoles ?? "") ?? [])) },
  });
}

const pathless = (arn: string) => arn.replace(/:role\/.*\//, ":role/");

function mapNodes(cloud: Cloud, cluster: EksCluster, principalArn = "", type: string) {
  if (!cloud.iam(cluster).visible.at(principalArn)) invalid(`The role ${principalArn} does not exist.`);
  if (authModeOf(cluster) !== "CONFIG_MAP" && !cluster.entries.has(principalArn))
    addEntry(cloud, cluster, { principalArn, type });
  if (authModeOf(cluster) === "API") return;
  const username = `system:node:{{${type === "FARGATE_LINUX" ? "SessionName" : "EC2PrivateDNSName"}}}`;
  const row = {
    rolearn: pathless(principalArn),
    username,
    groups: ["system:bootstrappers", "system:nodes", ...(EXTRA_GROUPS[type] ?? [])],
  };
  editRoles(cluster, (rows) => (rows.some(({ rolearn }) => rolearn === row.rolearn) ? rows : [...rows, row]));
}

/** A role's mapping goes with the last group or profile that has it, whoever made the mapping and whatever uses it. */
function deleteNodes(
  cloud: Cloud,
  cluster: EksCluster,
  shown: { status?: string },
  role: string | undefined,
  forget: () => void,
) {
  function finish() {
    forget();
    const remaining = [
      ...[...cluster.nodegroups.values()].map(({ nodeRole }) => nodeRole),
      ...[...cluster.fargateProfiles.values()].map(({ podExecutionRoleArn }) => podExecutionRoleArn),
    ];
    if (!role || remaining.includes(role)) return;
    cluster.entries.delete(role);
    if (authModeOf(cluster) !== "API")
      editRoles(cluster, (rows) => rows.filter(({ rolearn }) => rolearn !== pathless(role)));
  }
  shown.status = "DELETING";
  if (cluster.nodeDeletionTime > 0) cloud.clock.after(cluster.nodeDeletionTime, finish);
  else finish();
}

const group = ({ nodegroups }: EksCluster, { nodegroupName = "" }) =>
  nodegroups.get(nodegroupName) ?? notFound(`No node group found for name: ${nodegroupName}.`);
const profile = ({ fargateProfiles }: EksCluster, { fargateProfileName = "" }) =>
  fargateProfiles.get(fargateProfileName) ?? notFound(`No Fargate Profile found with name: ${fargateProfileName}.`);

export const nodeOperations = (cloud: Cloud): Operations => ({
  CreateNodegroup({ clusterName, nodegroupName = "", nodeRole, amiType }: sdk.CreateNodegroupRequest, cluster) {
    if (cluster.nodegroups.has(nodegroupName)) inUse(`NodeGroup already exists with name ${nodegroupName}.`);
    mapNodes(cloud, cluster, nodeRole, amiType?.startsWith("WINDOWS") ? "EC2_WINDOWS" : "EC2_LINUX");
    const nodegroupArn = childArn(cluster, "nodegroup", `${nodegroupName}/1`);
    cluster.nodegroups.set(nodegroupName, {
      clusterName,
      nodegroupName,
      nodegroupArn,
      nodeRole,
      amiType,
      status: "ACTIVE",
    });
    return { nodegroup: cluster.nodegroups.get(nodegroupName) };
  },
  DescribeNodegroup: (input: sdk.DescribeNodegroupRequest, cluster) => ({ nodegroup: group(cluster, input) }),
  ListNodegroups: (input: sdk.ListNodegroupsRequest, { nodegroups }) =>
    paged("nodegroups", [...nodegroups.keys()], input),
  DeleteNodegroup(input: sdk.DeleteNodegroupRequest, cluster) {
    const nodegroup = group(cluster, input);
    deleteNodes(cloud, cluster, nodegroup, nodegroup.nodeRole, () =>
      cluster.nodegroups.delete(input.nodegroupName ?? ""),
    );
    return { nodegroup };
  },

  CreateFargateProfile(
    { clusterName, fargateProfileName = "", podExecutionRoleArn }: sdk.CreateFargateProfileRequest,
    cluster,
  ) {
    mapNodes(cloud, cluster, podExecutionRoleArn, "FARGATE_LINUX");
    cluster.fargateProfiles.set(fargateProfileName, {
      clusterName,
      fargateProfileName,
      podExecutionRoleArn,
      status: "ACTIVE",
    });
    return { fargateProfile: cluster.fargateProfiles.get(fargateProfileName) };
  },
  DescribeFargateProfile: (input: sdk.DescribeFargateProfileRequest, cluster) => ({
    fargateProfile: profile(cluster, input),
  }),
  ListFargateProfiles: (input: sdk.ListFargateProfilesRequest, { fargateProfiles }) =>
    paged("fargateProfileNames", [...fargateProfiles.keys()], input),
  DeleteFargateProfile(input: sdk.DeleteFargateProfileRequest, cluster) {
    const fargateProfile = profile(cluster, input);
    const forget = () => cluster.fargateProfiles.delete(input.fargateProfileName ?? "");
    deleteNodes(cloud, cluster, fargateProfile, fargateProfile.podExecutionRoleArn, forget);
    return { fargateProfile };
  },
});
