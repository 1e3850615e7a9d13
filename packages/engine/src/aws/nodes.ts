/** Finds the roles that a cluster's nodes are using. */

import {
  AutoScalingClient,
  type AutoScalingGroup,
  DescribeLaunchConfigurationsCommand,
  type LaunchTemplateSpecification,
  paginateDescribeAutoScalingGroups,
} from "@aws-sdk/client-auto-scaling";
import {
  DescribeLaunchTemplateVersionsCommand,
  EC2Client,
  type Instance,
  paginateDescribeInstances,
} from "@aws-sdk/client-ec2";
import {
  DescribeFargateProfileCommand,
  DescribeNodegroupCommand,
  paginateListFargateProfiles,
  paginateListNodegroups,
} from "@aws-sdk/client-eks";
import { GetInstanceProfileCommand } from "@aws-sdk/client-iam";
import { type Cluster, type NodeType, parseArn, parsePrincipalRef } from "@lanyard/core";
import { servesNodes } from "@lanyard/core/plan";
import type { NodeRole } from "@lanyard/core/requests";
import { fromPages, inParallel } from "../async.ts";
import { unlessMissing } from "../errors.ts";
import type { Aws } from "./clients.ts";

/** By name alone: EKS takes a node role's ARN with or without its path. */
export function nodeRole(arn: string | undefined, type: NodeType, origin: string, managed: boolean): NodeRole[] {
  return arn ? [{ principal: { type: "role", name: parsePrincipalRef(arn).name }, type, origin, managed }] : [];
}

/** `profile` is a name or an ARN. Its role may have quite another name. */
export async function roleOfProfile(aws: Aws, account: string, profile: string): Promise<string | undefined> {
  // A profile of the same name in this account is not the one meant.
  if ((parseArn(profile)?.account ?? account) !== account) return undefined;
  const command = new GetInstanceProfileCommand({ InstanceProfileName: profile.split("/").at(-1) });
  return (await unlessMissing(aws.iam(account).send(command)))?.InstanceProfile?.Roles?.[0]?.Arn;
}

export const listFargateProfiles = (aws: Aws, cluster: Cluster): Promise<string[]> =>
  fromPages(
    paginateListFargateProfiles({ client: aws.eks(cluster) }, { clusterName: cluster.name }),
    (page) => page.fargateProfileNames,
  );

async function managedRoles(aws: Aws, cluster: Cluster): Promise<NodeRole[]> {
  const client = aws.eks(cluster);
  const clusterName = cluster.name;
  const groups = await fromPages(paginateListNodegroups({ client }, { clusterName }), (page) => page.nodegroups);
  const ofGroups = await inParallel(groups, async (nodegroupName) => {
    const found = await unlessMissing(client.send(new DescribeNodegroupCommand({ clusterName, nodegroupName })));
    const type = found?.nodegroup?.amiType?.startsWith("WINDOWS") ? "windows" : "linux";
    return nodeRole(found?.nodegroup?.nodeRole, type, `node group ${nodegroupName}`, true);
  });
  const ofProfiles = await inParallel(await listFargateProfiles(aws, cluster), async (fargateProfileName) => {
    const found = await unlessMissing(
      client.send(new DescribeFargateProfileCommand({ clusterName, fargateProfileName })),
    );
    return nodeRole(
      found?.fargateProfile?.podExecutionRoleArn,
      "fargate",
      `Fargate profile ${fargateProfileName}`,
      true,
    );
  });
  return [...ofGroups, ...ofProfiles].flat();
}

async function profileOfTemplate(ec2: EC2Client, template: LaunchTemplateSpecification) {
  const { LaunchTemplateId, LaunchTemplateName, Version = "$Default" } = template;
  const which = LaunchTemplateId ? { LaunchTemplateId } : { LaunchTemplateName };
  try {
    const found = await ec2.send(new DescribeLaunchTemplateVersionsCommand({ ...which, Versions: [Version] }));
    const profile = found.LaunchTemplateVersions?.[0]?.LaunchTemplateData?.IamInstanceProfile;
    return profile?.Arn ?? profile?.Name;
  } catch (error) {
    // A group can outlive its template, and must not hide the cluster's other nodes.
    if (error instanceof Error && /^InvalidLaunchTemplate.*NotFound/.test(error.name)) return undefined;
    throw error;
  }
}

async function profilesOfGroup(group: AutoScalingGroup, ec2: EC2Client, scaling: AutoScalingClient) {
  if (group.LaunchConfigurationName) {
    const command = new DescribeLaunchConfigurationsCommand({
      LaunchConfigurationNames: [group.LaunchConfigurationName],
    });
    return [(await scaling.send(command)).LaunchConfigurations?.[0]?.IamInstanceProfile];
  }
  const mixed = group.MixedInstancesPolicy?.LaunchTemplate;
  const templates = [mixed, ...(mixed?.Overrides ?? [])].flatMap((one) => one?.LaunchTemplateSpecification ?? []);
  return inParallel(group.LaunchTemplate ? [group.LaunchTemplate] : templates, (one) => profileOfTemplate(ec2, one));
}

function typeOf({ Platform, Tags = [] }: Instance): NodeType {
  if (Tags.some(({ Key }) => Key === "eks:kubernetes-node-pool-name")) return "auto";
  return Platform?.toLowerCase() === "windows" ? "windows" : "linux";
}

async function selfManagedRoles(aws: Aws, { account, region, name }: Cluster): Promise<NodeRole[]> {
  const [ec2, scaling] = [aws.client(EC2Client, account, region), aws.client(AutoScalingClient, account, region)];
  const tagged = { Name: "tag-key", Values: [`kubernetes.io/cluster/${name}`] };
  const alive = { Name: "instance-state-name", Values: ["pending", "running", "stopping", "stopped"] };
  const groups = await fromPages(
    paginateDescribeAutoScalingGroups({ client: scaling }, { Filters: [tagged] }),
    (page) => page.AutoScalingGroups,
  );
  // An account can hide the instances that Auto Mode runs.
  const query = { Filters: [tagged, alive], IncludeManagedResources: true };
  const instances = await fromPages(paginateDescribeInstances({ client: ec2 }, query), (page) =>
    page.Reservations?.flatMap(({ Instances = [] }) => Instances),
  );

  const profiles = new Map<string | undefined, NodeType>();
  const note = (profile: string | undefined, type: NodeType) => {
    const profileName = profile?.split("/").at(-1);
    // A template does not say what it runs, so Linux is only the default.
    if (type !== "linux" || !profiles.has(profileName)) profiles.set(profileName, type);
  };
  const ofGroups = await inParallel(groups, (group) => profilesOfGroup(group, ec2, scaling));
  for (const profile of ofGroups.flat()) note(profile, "linux");
  for (const instance of instances) note(instance.IamInstanceProfile?.Arn, typeOf(instance));
  const roles = await inParallel(profiles, async ([profile, type]) =>
    profile ? nodeRole(await roleOfProfile(aws, account, profile), type, `instance profile ${profile}`, false) : [],
  );
  return roles.flat();
}

export async function discoverNodes(aws: Aws, cluster: Cluster): Promise<NodeRole[]> {
  const managed = await managedRoles(aws, cluster);
  // The instances of managed node groups carry the cluster's tag too.
  const isCovered = ({ principal, type }: NodeRole) =>
    managed.some((one) => one.principal.name === principal.name && servesNodes(one.type, type));
  return [...managed, ...(await selfManagedRoles(aws, cluster)).filter((role) => !isCovered(role))];
}
