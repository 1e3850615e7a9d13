/** A throwaway role's access entry or aws-auth row, read and changed as a person would: past Lanyard. */

import {
  DeleteAccessEntryCommand,
  DescribeAccessEntryCommand,
  ListAssociatedAccessPoliciesCommand,
} from "@aws-sdk/client-eks";
import { type EntrySpec, rowKey } from "@lanyard/core/plan";
import { AWS_AUTH, type ClusterContext, createPass, openActiveCluster, unlessMissing } from "@lanyard/engine";

export const mappingNoun = ({ cluster }: ClusterContext): string =>
  cluster.backend === "entries" ? "access entry" : "aws-auth row";

export const entryOf = ({ cluster }: ClusterContext, principalArn: string) => ({
  clusterName: cluster.name,
  principalArn,
});

/** A context reads aws-auth only once, and its token lasts only 15 minutes. */
async function readRow({ pass, cluster }: ClusterContext, arn: string) {
  const { api } = await openActiveCluster(createPass(pass.runtime, cluster.arn));
  const document = await api.awsAuth();
  document.assertReadable(arn);
  return { kube: api.kube, document, row: document.rowsFor(rowKey(arn)).at(-1) };
}

type Mapping = Partial<Pick<EntrySpec, "username" | "groups">> & { policies?: unknown[] };

/** `undefined` when the role has none. */
export async function readMapping(context: ClusterContext, arn: string): Promise<Mapping | undefined> {
  if (context.cluster.backend === "aws-auth") return (await readRow(context, arn)).row;
  const [{ eks }, entry] = [context.api, entryOf(context, arn)];
  const described = await unlessMissing(eks.send(new DescribeAccessEntryCommand(entry)));
  const listed = described && (await unlessMissing(eks.send(new ListAssociatedAccessPoliciesCommand(entry))));
  if (!listed) return undefined;
  return {
    username: described.accessEntry?.username,
    groups: described.accessEntry?.kubernetesGroups,
    policies: listed.associatedAccessPolicies?.map(({ policyArn, accessScope }) => ({ policyArn, accessScope })),
  };
}

export async function deleteEntry(context: ClusterContext, arn: string): Promise<void> {
  await unlessMissing(context.api.eks.send(new DeleteAccessEntryCommand(entryOf(context, arn))));
}

/** The write is conditional, and leaves every other row as it is written. Lanyard's mark stays, for it to clear. */
export async function deleteRow(context: ClusterContext, arn: string): Promise<void> {
  const { kube, document, row } = await readRow(context, arn);
  if (!row) return;
  const key = rowKey(arn);
  const { object, refused } = document.edited([{ key, from: row, mark: document.marks.get(key) }]);
  for (const { message } of refused.values()) throw new Error(message);
  await kube.save(AWS_AUTH, object);
}
