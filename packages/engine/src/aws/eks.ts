import { DescribeClusterCommand, type EKSClient, paginateListClusters } from "@aws-sdk/client-eks";
import { type Cluster, parseClusterArn } from "@lanyard/core";
import { fromPages } from "../async.ts";
import { unlessMissing } from "../errors.ts";
import type { Aws } from "./clients.ts";

export interface EksCluster extends Cluster {
  status: string;
  /** When it was created, which tells it from an earlier cluster of its name. */
  createdAt: number;
  authMode: string;
  issuer?: string;
  endpoint?: string;
  /** In base64. */
  certificateAuthority?: string;
  autoMode: boolean;
  /** It has a network for hybrid nodes. */
  hasRemoteNodes: boolean;
}

export async function describeCluster(aws: Aws, arn: string): Promise<EksCluster | undefined> {
  const place = parseClusterArn(arn);
  if (!place) throw new Error(`${arn} is not a cluster's ARN.`);
  const answer = await unlessMissing(aws.eks(place).send(new DescribeClusterCommand({ name: place.name })));
  if (!answer) return undefined;
  const { cluster } = answer;
  if (!cluster?.status || !cluster.createdAt)
    throw new Error(`EKS described ${arn} without a status or creation time.`);
  return {
    ...place,
    arn,
    tags: cluster.tags ?? {},
    status: cluster.status,
    createdAt: cluster.createdAt.getTime(),
    authMode: cluster.accessConfig?.authenticationMode ?? "CONFIG_MAP",
    issuer: cluster.identity?.oidc?.issuer,
    endpoint: cluster.endpoint,
    certificateAuthority: cluster.certificateAuthority?.data,
    autoMode: cluster.computeConfig?.enabled === true,
    hasRemoteNodes: Boolean(cluster.remoteNetworkConfig?.remoteNodeNetworks?.length),
  };
}

export const isReady = ({ status }: Pick<EksCluster, "status">): boolean =>
  status === "ACTIVE" || status === "UPDATING";

export const listClusters = (client: EKSClient): Promise<string[]> =>
  fromPages(paginateListClusters({ client }, {}), (page) => page.clusters);
