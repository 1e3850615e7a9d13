import { refuse } from "../service.ts";
import type { KubeObject } from "./objects.ts";
import type { ResourceType } from "./resources.ts";
import type { Attributes } from "./rules.ts";

export interface ApiRequest extends Attributes {
  resource: string;
  version: string;
  query: URLSearchParams;
  contentType: string;
  body: Partial<KubeObject>;
}

const VERBS: Record<string, string> = { POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" };
const PATH = /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;

export const NO_HANDLER = "NoHandler";

/** Outside the built-in groups, a type that is not served gets plain text and no Status. */
export const refuseAsUnserved = (isPlainText = false): never =>
  isPlainText
    ? refuse(NO_HANDLER, "404 page not found\n", 404)
    : refuse("NotFound", "the server could not find the requested resource", 404);

/** What a method and URL ask for. */
export function targetOf(method: string, { pathname, searchParams: query }: URL) {
  const [, group = "", version = "", namespace, resource = "", name, subresource] =
    PATH.exec(decodeURIComponent(pathname)) ?? refuseAsUnserved();
  const reading = ["true", "1"].includes(query.get("watch") ?? "") ? "watch" : "list";
  const verb = method === "DELETE" && !name ? "deletecollection" : (VERBS[method] ?? (name ? "get" : reading));
  return { verb, group, version, namespace, resource, name, subresource, query };
}

/** A namespace counts as inside itself, and a list of one name as about that name. */
export function attributesOf({ verb, group, resource, subresource, namespace, name, query }: ApiRequest): Attributes {
  const selectedName = /^metadata\.name==?([^,]+)$/.exec(query.get("fieldSelector") ?? "")?.[1];
  return {
    ...{ verb, group, resource, subresource },
    namespace: resource === "namespaces" && !group ? name : namespace,
    name: verb === "list" || verb === "watch" ? selectedName : name,
  };
}

export function serves(type: ResourceType, { group, version, resource, subresource, namespace, verb }: ApiRequest) {
  const isAcrossNamespaces = verb === "list" || verb === "watch";
  return (
    type.group === group &&
    type.version === version &&
    type.plural === resource &&
    (namespace ? type.namespaced : !type.namespaced || isAcrossNamespaces) &&
    (!subresource || (subresource === "status" && Boolean(type.hasStatusSubresource)))
  );
}
