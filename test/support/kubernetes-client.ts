/** Plain requests to a cluster's endpoint, whether the sandbox or a real API server stands behind it. */

import { once } from "node:events";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { STSClient } from "@aws-sdk/client-sts";
import { clusterToken } from "@lanyard/engine";
import { loopbackCertificate } from "@lanyard/sandbox";
import { accessPolicyArn } from "./access.ts";

export const tokenFor = ({ sandbox, now }, name, who) =>
  clusterToken(new STSClient(sandbox.clientConfig(who)), { name, region: sandbox.region } as never, now);

/** A body of text is sent as YAML, and a PATCH as a merge patch. */
export async function callKubernetes(endpoint, token, method, path, body?, type = undefined) {
  const [format, payload] = typeof body === "string" ? ["yaml", body] : ["json", JSON.stringify(body)];
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": `application/${type ?? (method === "PATCH" ? "merge-patch+json" : format)}`,
    "content-length": Buffer.byteLength(payload ?? ""),
  };
  const call = request(`${endpoint}${path}`, { method, headers, ca: (await loopbackCertificate()).cert });
  const [response] = await once(call.end(payload), "response");
  const content = await text(response);
  const isJson = response.headers["content-type"]?.includes("json");
  return { status: response.statusCode, body: isJson ? JSON.parse(content) : content };
}

/** Makes a role with an access entry. Its username is its name, and `policy` is as in `AmazonEKS<policy>Policy`. */
export async function addRoleWithEntry(
  world,
  clusterName,
  role,
  { policy = undefined, namespaces = undefined, groups = [] },
) {
  const entry = { clusterName, principalArn: await world.createRole(role) };
  await world.eks.createAccessEntry({ ...entry, username: role, kubernetesGroups: groups });
  if (!policy) return;
  await world.eks.associateAccessPolicy({
    ...entry,
    policyArn: accessPolicyArn(policy),
    accessScope: { type: namespaces ? "namespace" : "cluster", namespaces },
  });
}
