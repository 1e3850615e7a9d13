import type { STSClient } from "@aws-sdk/client-sts";
import { type Cluster, dnsSuffix, partitionOf } from "@lanyard/core";
import { SignatureV4 } from "@smithy/signature-v4";

/** A presigned GetCallerIdentity call, which the cluster makes to learn who we are. It lasts 15 minutes. */
export async function clusterToken(sts: STSClient, { region, name }: Cluster, now: number): Promise<string> {
  const { credentials, sha256 } = sts.config;
  const hostname = `sts.${region}.${dnsSuffix(partitionOf(region))}`;
  const signer = new SignatureV4({ service: "sts", region, credentials, sha256, applyChecksum: false });
  const { query } = await signer.presign(
    {
      method: "GET",
      protocol: "https:",
      hostname,
      path: "/",
      query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
      headers: { host: hostname, "x-k8s-aws-id": name },
    },
    // The signer's default of 3,600 is more than the authenticator accepts.
    { expiresIn: 60, signingDate: new Date(now) },
  );
  const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString("base64url")}`;
}
