import * as z from "zod";
import { policyDocument } from "../../documents/iam-policy/schema.ts";
import { MARK_KEY } from "../../plan/mark.ts";
import { TAG_TEXT } from "../../requests/tags/format.ts";
import { parseDuration } from "../../time.ts";
import {
  arnOf,
  choice,
  clusterMatch,
  flag,
  integer,
  list,
  matching,
  orElse,
  plainly,
  region,
  section,
  text,
} from "../fields.ts";
import { checkGrant, grantFields } from "../grants.ts";
import { PODS_PATH } from "../pod-roles.ts";

const byKey = <Item extends z.ZodType>(item: Item) => orElse(z.record(z.string(), orElse(item, {})), {});

function faultInTag(key: string, value: string): string | undefined {
  if (/^aws:/i.test(key) || key.toLowerCase() === MARK_KEY) return "This key is reserved.";
  if (!key || key.length > 128 || value.length > 256) return "A key holds 1 to 128 characters, and a value 256.";
  return TAG_TEXT.test(key + value)
    ? undefined
    : "IAM allows only letters, digits, spaces and _ . : / = + - @ in tags.";
}

const tags = orElse(z.record(z.string(), text), {}).superRefine((found, context) => {
  const keys = Object.keys(found).map((key) => key.toLowerCase());
  if (keys.length > 49) context.addIssue("IAM allows 50 tags, and Lanyard's mark is one of them.");
  if (new Set(keys).size < keys.length) context.addIssue("Two keys differ only by case, which IAM ignores.");
  for (const [key, value] of Object.entries(found)) {
    const message = faultInTag(key, value);
    if (message) context.addIssue({ code: "custom", message, path: [key] });
  }
});

const description = matching(/^[\t\n\r -~\u00A1-\u00FF]{0,1000}$/, "up to 1,000 characters of Latin-1").default("");
const boundary = arnOf("iam", "policy/", "a policy").optional();
const named = {
  name: text.optional().describe("The name in AWS, in place of prefix and key."),
  retain: flag.default(false),
};
const permissions = {
  policies: list(text).describe("Keys of declared policies, or ARNs."),
  inlinePolicies: orElse(z.record(z.string(), policyDocument("permissions")), {}),
};

const sessionSeconds = z.preprocess(
  (value) => (parseDuration(String(value)) ?? Number(value) * 1000) / 1000,
  integer(3600, 43_200),
);

const trustDocument = policyDocument("trust");

/** A name, or else a document: chosen by type, so that a fault in the document is reported as itself. */
const trust = z.unknown().transform((value, context) => {
  const result = (typeof value === "string" ? text : trustDocument).safeParse(value, { error: plainly });
  for (const issue of result.error?.issues ?? []) context.addIssue({ ...issue });
  return result.data;
});

const objectName = matching(/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/, "a name that Kubernetes allows");
const delivery = z
  .preprocess(
    (value) => {
      const { success, data } = flag.safeParse(value);
      return success ? (data ? {} : undefined) : value;
    },
    section({
      kubernetesSecret: section({
        clusters: clusterMatch,
        namespace: matching(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, "a namespace that Kubernetes allows"),
        name: objectName.optional(),
      }).optional(),
    }).optional(),
  )
  .meta({ type: ["boolean", "object"] })
  .optional();

export const declaredFields = section({
  mode: choice(["observe", "enforce"]).default("observe"),
  path: matching(/^\/([\w+=,.@/-]{1,510}\/)?$/, "a path with a slash at both ends")
    .refine((path) => !/^\/aws-(reserved|service-role)\//.test(path), "AWS keeps this path for its own roles.")
    .refine((path) => !path.startsWith(PODS_PATH), "Lanyard keeps this path for the roles of pods.")
    .default("/lanyard/"),
  prefix: text.default(""),
  boundary: boundary.describe("Every role and user gets it, and the stack's permissions insist on it."),
  trustPolicies: byKey(trustDocument),
  policies: byKey(section({ ...named, description, document: policyDocument("permissions") })),
  roles: byKey(
    section({
      ...named,
      ...permissions,
      trust: trust.optional().describe("A document, or a key under trustPolicies."),
      description,
      maxSessionDuration: sessionSeconds.default(3600),
      boundary,
      tags,
      grants: list(section(grantFields).superRefine(checkGrant)),
    }),
  ),
  users: byKey(section({ ...named, ...permissions, boundary, tags, loginProfile: delivery, accessKey: delivery })),
  groups: byKey(section({ ...named, ...permissions, users: list(text) })),
  nodePools: byKey(
    section({
      ...named,
      region: region.optional(),
      baseline: flag.default(true).describe("false leaves out the three policies that EKS nodes need."),
      policies: permissions.policies,
      instanceProfile: arnOf("iam", "instance-profile/", "an instance profile").optional(),
      clusters: clusterMatch.optional(),
      type: choice(["linux", "windows"]).default("linux"),
    }),
  ),
});

export type DeclaredFields = z.output<typeof declaredFields>;
