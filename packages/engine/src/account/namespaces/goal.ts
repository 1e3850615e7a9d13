/** What one cluster's namespaces should have in IAM, as the file and the table tell it. */

import { POD_ROLE_PATHS } from "@lanyard/core/config";
import {
  formatResource,
  type GrantedResource,
  grantedOperatorIam,
  ownerIdOf,
  type StoredResource,
} from "@lanyard/core/namespaces";
import type { Claim } from "@lanyard/core/plan";
import { settingsFor } from "@lanyard/core/policy";
import { isWatched } from "../../accounts.ts";
import { describeCluster } from "../../aws/eks.ts";
import type { Pass } from "../../converge/pass.ts";
import type { Runtime } from "../../runtime.ts";
import { type ClusterRecord, readCluster } from "../../state/fleet.ts";
import { type IamType, namespaceIamJob, namespaceKind } from "../../state/namespace-iam.ts";
import { readPolls, readResources } from "../../state/resources.ts";
import { nameInArn } from "../declared/account-iam.ts";
import { type NamespaceIam, OPERATOR_PATH } from "./kinds.ts";

export interface IamGoal {
  arn: string;
  /** Absent once it has been deleted. */
  cluster?: ClusterRecord;
  granted: GrantedResource[];
  enforce: boolean;
  /** False after the table was lost, until the cluster has been read: what is not stored may still exist. */
  isWhole: boolean;
}

export function goalOf(runtime: Runtime, cluster: ClusterRecord, resources: StoredResource[]): IamGoal {
  const settings = isWatched(runtime, cluster) ? settingsFor(runtime.config, cluster) : undefined;
  const granted = settings ? grantedOperatorIam(resources) : [];
  return { arn: cluster.arn, cluster, granted, enforce: settings?.mode === "enforce", isWhole: true };
}

/** There is none for a cluster that exists and is not ready, or that the table does not know yet. */
export async function readIamGoal({ runtime, aws, records }: Pass, arn: string): Promise<IamGoal | undefined> {
  const cluster = await readCluster(runtime, arn);
  if (!cluster) {
    // A missing record is not a missing cluster: the table may have been lost.
    const exists = (await records.claimsOf(namespaceIamJob(arn))).length > 0 && (await describeCluster(aws, arn));
    return exists ? undefined : { arn, granted: [], enforce: true, isWhole: true };
  }
  if (!cluster.ready) return undefined;
  // Before the resources, which are saved before it.
  const poll = (await readPolls(runtime, [arn])).get(arn);
  const isWhole = poll?.wasRead === true || !settingsFor(runtime.config, cluster)?.customResources;
  return { ...goalOf(runtime, cluster, await readResources(runtime, arn)), isWhole };
}

/** A Role, Policy, User or Group, and its place in IAM. */
export interface Entity {
  /** From `formatResource`. */
  id: string;
  granted: GrantedResource;
  type: IamType;
  key: string;
  name: string;
  path: string;
  arn: string;
  owner: string;
  claim?: Claim;
}

const TYPES = { Policy: "policy", Role: "role", User: "user", Group: "group" } as const;

export const entityId = (type: string, key: string): string => `${namespaceKind(type)}/${key}`;

export function entitiesIn(iam: NamespaceIam, all: GrantedResource[], claims: Claim[]): Entity[] {
  const claimed = new Map(claims.map((claim) => [entityId(claim.kind, claim.key), claim]));
  return all.flatMap((granted): Entity[] => {
    const { meta, request, adoptable } = granted;
    if (!("iamName" in request)) return [];
    const [type, key] = [TYPES[request.kind], request.iamName.toLowerCase()];
    const [found, claim] = [iam.listOf(type).get(key), claimed.get(entityId(type, key))];
    const staysPut = found?.Path === OPERATOR_PATH && (adoptable || claim?.applied !== undefined);
    const path = staysPut ? OPERATOR_PATH : POD_ROLE_PATHS.namespaces;
    // To IAM a name in another case is the same name, and it renames nothing.
    const name = found ? nameInArn(found.Arn) : request.iamName;
    const arn = `arn:${iam.pass.runtime.partition}:iam::${iam.account}:${type}${path}${name}`;
    return [{ id: formatResource(meta), granted, type, key, name, path, arn, owner: ownerIdOf(meta), claim }];
  });
}
