/** Reads an EventBridge event. It only says where to look: nothing in it is trusted to be true. */

import { isOwnRole, parseClusterArn, type Tags } from "@lanyard/core";
import * as z from "zod";
import { MalformedMessage } from "../errors.ts";

const MAX_EVENT_BYTES = 262_144;

const iamName = z
  .string()
  .regex(/^[\w+=,.@-]{1,128}$/)
  .optional();
const tagKeys = z.union([z.array(z.string()), z.string().transform((key) => [key])]).optional();
const pair = z.object({ key: z.string(), value: z.string().default("") });
/** CloudTrail's letter case for IAM's parameters is not documented. */
const lowerKeys = (value: unknown) =>
  value && typeof value === "object"
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key.toLowerCase(), inner]))
    : {};
const tags = z
  .union([
    z
      .array(z.preprocess(lowerKeys, pair))
      .transform((pairs) => Object.fromEntries(pairs.map(({ key, value }) => [key, value]))),
    z.record(z.string(), z.string()),
  ])
  .nullish();
const decoded = z.string().transform((text, context) => {
  try {
    // A plain ARN may hold a percent sign of its own, in its path.
    return text.startsWith("arn:") ? text : decodeURIComponent(text);
  } catch {
    context.addIssue("It is not percent-encoded.");
    return z.NEVER;
  }
});

const parameters = z.object({
  rolename: iamName,
  username: iamName,
  newusername: iamName,
  groupname: iamName,
  policyname: z.string().optional(),
  policyarn: z.string().optional(),
  instanceprofilename: iamName,
  openidconnectproviderarn: z.string().optional(),
  name: z.string().optional(),
  addonname: z.string().optional(),
  clustername: z.string().optional(),
  resourcearn: decoded.optional(),
  principalarn: decoded.optional(),
  namespace: z.string().optional(),
  serviceaccount: z.string().optional(),
  tags,
  tagkeys: tagKeys,
});

const association = z.object({ namespace: z.string(), serviceAccount: z.string() }).optional().catch(undefined);

const envelope = z.object({
  id: z.string().max(100).optional(),
  source: z.enum(["aws.eks", "aws.iam", "aws.tag"]),
  account: z.string().regex(/^\d{12}$/),
  region: z.string(),
  resources: z.array(z.string()).default([]),
  detail: z.object({
    eventName: z.string().optional(),
    errorCode: z.string().nullish(),
    clusterName: z.string().optional(),
    clusterArn: z.string().optional(),
    userIdentity: z.object({ arn: z.string().max(2048).optional() }).nullish(),
    requestParameters: z.preprocess(lowerKeys, parameters).prefault({}),
    responseElements: z
      .object({ association, role: z.object({ roleName: iamName }).optional().catch(undefined) })
      .nullish()
      .catch(undefined),
  }),
});

type CallParameters = z.output<typeof parameters>;

export interface AwsEvent {
  id?: string;
  service: "iam" | "eks";
  account: string;
  region: string;
  /** The API call, when it is one. */
  call?: string;
  actor?: string;
  /** Failed calls changed nothing, and Lanyard already knows of its own. */
  ignorable: boolean;
  /** The name of the EKS cluster that it is about. */
  cluster?: string;
  /** `<namespace>/<service account>` */
  workload?: string;
  parameters: CallParameters;
  tags: Tags;
}

/** From the ARN of a cluster, or of anything in one. */
function clusterNameIn(arn: string | undefined): string | undefined {
  const own = arn?.replace(/:(?:[a-z-]+)\/([^/]+)(\/.*)?$/, ":cluster/$1");
  return own && parseClusterArn(own)?.name;
}

/** Throws `MalformedMessage`. */
export function parseEvent(body: string): AwsEvent {
  if (Buffer.byteLength(body) > MAX_EVENT_BYTES) throw new MalformedMessage(`It is over ${MAX_EVENT_BYTES} bytes.`);
  let json: unknown;
  try {
    json = JSON.parse(body);
  } catch {
    throw new MalformedMessage("It is not JSON.");
  }
  const { data, error } = envelope.safeParse(json);
  // Only where it is wrong: the values may be anything.
  if (error)
    throw new MalformedMessage(`These fields are wrong: ${error.issues.map(({ path }) => path.join(".")).join(", ")}`);

  const { id, source, account, region, resources, detail } = data;
  const { requestParameters: given, responseElements: answer, eventName: call } = detail;
  const actor = detail.userIdentity?.arn;
  const callerRole = /:assumed-role\/([^/]+)\//.exec(actor ?? "")?.[1];
  const arns = [given.resourcearn, ...resources, detail.clusterArn];
  const { namespace = given.namespace, serviceAccount = given.serviceaccount } = answer?.association ?? {};
  return {
    ...{ id, account, region, call, actor },
    service: source === "aws.iam" ? "iam" : "eks",
    ignorable: Boolean(detail.errorCode) || (callerRole !== undefined && isOwnRole({ type: "role", name: callerRole })),
    cluster: given.clustername ?? given.name ?? arns.map(clusterNameIn).find(Boolean) ?? detail.clusterName,
    workload: namespace && serviceAccount ? `${namespace}/${serviceAccount}` : undefined,
    parameters: {
      ...given,
      rolename: given.rolename ?? answer?.role?.roleName,
      resourcearn: given.resourcearn ?? resources[0],
    },
    tags: given.tags ?? {},
  };
}
