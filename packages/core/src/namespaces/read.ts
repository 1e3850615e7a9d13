import * as z from "zod";
import { plainly } from "../config/fields.ts";
import { formatPath } from "../config/load.ts";
import { suggest } from "../typed.ts";
import { nestsTooDeep, YAML_LIMITS } from "../yaml.ts";
import { namespaceName, objectName, SPEC_READERS } from "./specs.ts";
import {
  apiVersionOf,
  type CustomResource,
  OPERATOR_API,
  POD_ROLE_API,
  RESOURCE_KINDS,
  RESOURCE_LIMITS,
  type ResourceMeta,
} from "./types.ts";

const typeMeta = z.looseObject({ apiVersion: z.string().default(""), kind: z.string().default("") });

const objectMeta = z.object({
  metadata: z.object({
    name: objectName,
    namespace: namespaceName.nullish(),
    uid: z.string().nullish(),
    generation: z.number().nullish(),
    creationTimestamp: z.string().nullish(),
    deletionTimestamp: z.string().nullish(),
  }),
});

const groupOf = (apiVersion: string) => apiVersion.replace(/\/.*/s, "");

/** The other kinds have names that anyone might use, but a PodRole in another API group is a mistake. */
const isMeantForLanyard = ({ apiVersion, kind }: z.output<typeof typeMeta>) =>
  kind === "PodRole" || [POD_ROLE_API, OPERATOR_API].map(groupOf).includes(groupOf(apiVersion));

/** Short enough for a condition's message, whatever was typed. */
function describe({ issues }: z.ZodError, ...root: string[]): string {
  const shorten = (text: string) => (text.length > 300 ? `${text.slice(0, 150)}…${text.slice(-150)}` : text);
  const first = issues.slice(0, 3).map(({ path, message }) => `${formatPath([...root, ...path])}: ${message}`);
  const more = issues.length > first.length ? [`And ${issues.length - first.length} more.`] : [];
  return [...first.map(shorten), ...more].join(" ").replaceAll("\n", " ");
}

function refusalOf(spec: unknown): string | undefined {
  if (nestsTooDeep(spec)) return `spec is nested more than ${YAML_LIMITS.depth} levels deep, which is the limit.`;
  const json = JSON.stringify(spec ?? {});
  if (json.length > RESOURCE_LIMITS.specCharacters) {
    return `spec has ${json.length} characters, and the limit is ${RESOURCE_LIMITS.specCharacters}.`;
  }
  // It would be dropped on the way, and a condition with it.
  return json.includes('"__proto__":') ? "__proto__ cannot be a key." : undefined;
}

/**
 * Reads one item of a list from the API server, or one manifest. It never throws, and never looks at `status`.
 * Gives undefined for someone else's object, and a problem alone for a manifest that has no kind or name.
 */
export function readResource(
  object: unknown,
  defaultNamespace = "default",
): CustomResource | { problem: string } | undefined {
  const { data: typed } = typeMeta.safeParse(object);
  if (!typed || !isMeantForLanyard(typed)) return undefined;
  const kind = RESOURCE_KINDS.find((known) => known === typed.kind);
  if (!kind)
    return { problem: `"${typed.kind}" is not a kind that Lanyard reads. ${suggest(typed.kind, RESOURCE_KINDS)}` };
  if (typed.apiVersion !== apiVersionOf(kind)) return { problem: `A ${kind} needs apiVersion: ${apiVersionOf(kind)}.` };
  const { data, error } = objectMeta.safeParse(typed, { error: plainly });
  if (error) return { problem: describe(error) };

  const { name, namespace, uid, generation, creationTimestamp, deletionTimestamp } = data.metadata;
  const createdAt = Date.parse(creationTimestamp ?? "");
  const meta: ResourceMeta = {
    kind,
    namespace: namespace ?? defaultNamespace,
    name,
    ...(uid && { uid }),
    ...(generation && { generation }),
    ...(createdAt && { createdAt }),
  };
  const known = { meta, terminating: Boolean(deletionTimestamp) };
  const problem = refusalOf(typed.spec);
  if (problem) return { ...known, problem };
  const request = SPEC_READERS[kind](typed.spec, meta);
  return request instanceof z.ZodError ? { ...known, problem: describe(request, "spec") } : { ...known, request };
}
