/** Making, finding and removing the throwaway roles. They have no permissions, and only their maker may assume them. */

import {
  CreateRoleCommand,
  DeleteRoleCommand,
  GetRoleCommand,
  paginateListRoles,
  UntagRoleCommand,
} from "@aws-sdk/client-iam";
import { parseClusterArn, type Tags } from "@lanyard/core";
import { type PolicyDocument, policyOf } from "@lanyard/core/documents";
import { isLanyardTag } from "@lanyard/core/requests";
import {
  createPass,
  fromPages,
  inParallel,
  openCluster,
  type Runtime,
  tagList,
  tagsOf,
  unlessMissing,
} from "@lanyard/engine";
import { deleteEntry, deleteRow } from "./mapping.ts";
import { LONGEST_LIFETIME, SELFTEST } from "./request.ts";

export interface TestRole {
  name: string;
  path: string;
  arn: string;
  /** The ARN of the cluster that it is for. Its mark says so, for a later run to clean up there. */
  cluster: string;
}

export const iamOf = ({ aws, account }: Runtime) => aws.iam(account);

export function testRole({ partition, account }: Runtime, cluster: string, path: string, name: string): TestRole {
  return { name, path, cluster, arn: `arn:${partition}:iam::${account}:role${path}${name}` };
}

/** STS names a role without its path. */
export function trustOnly(callerArn: string, { partition, account }: Runtime): PolicyDocument {
  const prefix = `arn:${partition}:iam::${account}`;
  const role = /:assumed-role\/([^/]+)\//.exec(callerArn)?.[1];
  const arns = role ? [`${prefix}:role/${role}`, `${prefix}:role/*/${role}`] : [callerArn];
  const Condition = { ArnLike: { "aws:PrincipalArn": arns } };
  return policyOf([{ Effect: "Allow", Principal: { AWS: `${prefix}:root` }, Action: "sts:AssumeRole", Condition }]);
}

export interface RoleSettings {
  trust: PolicyDocument;
  boundary?: string;
  tags?: Tags;
}

export async function createRole(runtime: Runtime, role: TestRole, { trust, boundary, tags }: RoleSettings) {
  const command = new CreateRoleCommand({
    RoleName: role.name,
    Path: role.path,
    Description: "Made by lanyard selftest, which removes it again.",
    AssumeRolePolicyDocument: JSON.stringify(trust),
    PermissionsBoundary: boundary,
    Tags: tagList({ [SELFTEST]: role.cluster, ...tags }),
  });
  await iamOf(runtime).send(command);
}

async function readTags(runtime: Runtime, RoleName: string): Promise<Tags> {
  return tagsOf((await unlessMissing(iamOf(runtime).send(new GetRoleCommand({ RoleName }))))?.Role?.Tags);
}

/** What a killed run left: known by both name and mark. Another cluster's selftest may still be using its own. */
export async function findLeftoverRoles(runtime: Runtime, clusterArn: string): Promise<TestRole[]> {
  const pages = paginateListRoles({ client: iamOf(runtime), pageSize: 1000 }, {});
  const named = (await fromPages(pages, (page) => page.Roles)).filter(({ RoleName }) => RoleName?.includes(SELFTEST));
  const found = await inParallel(named, async ({ RoleName = "", Path = "/", CreateDate }) => {
    const cluster = (await readTags(runtime, RoleName))[SELFTEST] ?? "";
    const isStale = runtime.now() - Number(CreateDate) > LONGEST_LIFETIME;
    const isLeftover = parseClusterArn(cluster) && (cluster === clusterArn || isStale);
    return isLeftover ? [testRole(runtime, cluster, Path, RoleName)] : [];
  });
  return found.flat();
}

/**
 * It does not count on Lanyard, which may be what is broken. The tags go first, so that nothing is made again, and
 * the role last, since the next run finds the rest by it.
 */
export async function removeRole(runtime: Runtime, { name: RoleName, arn, cluster }: TestRole): Promise<void> {
  const iam = iamOf(runtime);
  const TagKeys = Object.keys(await readTags(runtime, RoleName)).filter(isLanyardTag);
  if (TagKeys.length > 0) await unlessMissing(iam.send(new UntagRoleCommand({ RoleName, TagKeys })));
  const context = await openCluster(createPass(runtime, cluster));
  if (!("wait" in context)) {
    if (context.cluster.hasEntries) await deleteEntry(context, arn);
    if (context.cluster.backend === "aws-auth") await deleteRow(context, arn);
  }
  await unlessMissing(iam.send(new DeleteRoleCommand({ RoleName })));
}
