/** An account's scope keeps the IAM that aws-iam-operator's kinds ask for, and files it by cluster. */

import { digest, type Verdict } from "@lanyard/core";
import type { GrantedResource } from "@lanyard/core/namespaces";
import { claimKey } from "./items.ts";
import type { Records } from "./records.ts";
import type { Store } from "./table.ts";

export type IamType = "policy" | "role" | "user" | "group";

const KIND = "namespace-";

/** The kind of their claims. It is not declared IAM's, so that neither takes the other's for its own. */
export const namespaceKind = (type: string): string => (type.startsWith(KIND) ? type : KIND + type);

export const isNamespaceKind = (kind: string): boolean => kind.startsWith(KIND);

const JOB = "namespace-iam ";

export const namespaceIamJob = (clusterArn: string): string => JOB + clusterArn;

export const clusterOfIamJob = (job: string): string | undefined =>
  job.startsWith(JOB) ? job.slice(JOB.length) : undefined;

/** The ARNs of the clusters for which an account's scope has a claim, live or released. */
export async function clustersWithNamespaceIam({ table }: Store, scope: string): Promise<string[]> {
  const claims = await table.list(scope, claimKey(KIND, "").slice(0, -1));
  return [...new Set(claims.flatMap(({ subject = "" }) => clusterOfIamJob(subject) ?? []))];
}

/** What the account's scope tells the cluster's of one resource. */
export interface IamResult {
  /** From `requestDigest`. */
  request: string;
  /** Absent when all of it is in place. */
  obstacle?: Verdict;
  /** Only of what this resource has as its own. */
  arn?: string;
  since: number;
}

export const requestDigest = ({ request, boundary, adoptable }: GrantedResource, enforce: boolean): string =>
  digest(request, boundary, adoptable, enforce);

const resultKey = (clusterArn: string, resource: string) => `result#${clusterArn}#${resource}`;

/** By `formatResource`. */
export async function readIamResults({ table }: Store, scope: string, clusterArn: string) {
  const prefix = resultKey(clusterArn, "");
  const items = await table.list<IamResult>(scope, prefix);
  return new Map(items.map(({ sk, data }) => [sk.slice(prefix.length), data]));
}

/** `undefined` removes it. */
export function saveIamResult(records: Records, clusterArn: string, resource: string, data: IamResult | undefined) {
  const sk = resultKey(clusterArn, resource);
  return data ? records.put({ sk, data }) : records.remove({ sk });
}
