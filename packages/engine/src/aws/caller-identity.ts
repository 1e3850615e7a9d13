/** A presigned GetCallerIdentity call: whoever sends it on learns from STS who signed it. */

import { GetCallerIdentityCommand, type GetCallerIdentityResponse, STSClient } from "@aws-sdk/client-sts";
import { dnsSuffix, partitionOf } from "@lanyard/core";
import { SignatureV4 } from "@smithy/signature-v4";
import type { HttpRequest } from "@smithy/types";

type Texts = Record<string, string>;

export const CALLER_IDENTITY_QUERY = { Action: "GetCallerIdentity", Version: "2011-06-15" };

export const stsHost = (region: string): string => `sts.${region}.${dnsSuffix(partitionOf(region))}`;

/** Gives the signed query. The signature holds only when these headers are sent with it. */
export async function presignCallerIdentity(sts: STSClient, region: string, headers: Texts, now: number) {
  const { credentials, sha256 } = sts.config;
  const hostname = stsHost(region);
  const signer = new SignatureV4({ service: "sts", region, credentials, sha256, applyChecksum: false });
  const { query } = await signer.presign(
    {
      method: "GET",
      protocol: "https:",
      hostname,
      path: "/",
      query: CALLER_IDENTITY_QUERY,
      headers: { host: hostname, ...headers },
    },
    // The signer's default of 3,600 is more than EKS's authenticator accepts.
    { expiresIn: 60, signingDate: new Date(now) },
  );
  return query as Texts;
}

/** Sends it to the endpoint that `sts` itself calls. The SDK follows no redirect. */
export function sendPresigned(sts: STSClient, query: Texts, headers: Texts): Promise<GetCallerIdentityResponse> {
  const { requestHandler, endpoint, region, maxAttempts } = sts.config;
  const handle = async (request: HttpRequest, options: object) => {
    const presigned = { method: "GET", query, headers: { host: stsHost(await region()), ...headers }, body: undefined };
    return requestHandler.handle(Object.assign(request, presigned), options);
  };
  // The SDK signs its own request, which is then replaced.
  const credentials = { accessKeyId: "unused", secretAccessKey: "unused" };
  const relay = new STSClient({ endpoint, region, maxAttempts, credentials, requestHandler: { handle } });
  return relay.send(new GetCallerIdentityCommand());
}
