import type { STSClient } from "@aws-sdk/client-sts";
import type { Cluster } from "@lanyard/core";
import { presignCallerIdentity, stsHost } from "../aws/caller-identity.ts";

/** A presigned GetCallerIdentity call, which the cluster makes to learn who we are. It lasts 15 minutes. */
export async function clusterToken(sts: STSClient, { region, name }: Cluster, now: number): Promise<string> {
  const query = await presignCallerIdentity(sts, region, { "x-k8s-aws-id": name }, now);
  const url = `https://${stsHost(region)}/?${new URLSearchParams(query)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString("base64url")}`;
}
