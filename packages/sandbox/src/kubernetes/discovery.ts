/** What kubectl asks before it asks for anything. */

import { apiVersionOf, type ResourceType } from "./resources.ts";

const VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];

const rootOf = (type: ResourceType) => `${type.group ? "apis" : "api"}/${apiVersionOf(type)}`;

function groupsOf(types: ResourceType[]) {
  return [...new Set(types.flatMap(({ group }) => group || []))].map((name) => {
    const served = new Set(types.flatMap(({ group, version }) => (group === name ? version : [])));
    const versions = [...served].map((version) => ({ groupVersion: `${name}/${version}`, version }));
    return { name, versions, preferredVersion: versions[0] };
  });
}

function resourcesOf({ plural, kind, namespaced, shortNames, categories, hasStatusSubresource }: ResourceType) {
  const status = { name: `${plural}/status`, singularName: "", kind, namespaced, verbs: ["get", "patch", "update"] };
  return [
    { name: plural, singularName: kind.toLowerCase(), kind, namespaced, shortNames, categories, verbs: VERBS },
    ...(hasStatusSubresource ? [status] : []),
  ];
}

/** kubectl leaves validation to the server once it sees that a PATCH takes `fieldValidation`. */
function openApi(types: ResourceType[]) {
  const paths = types.map(({ plural, group, kind, version }) => [
    `/${plural}`,
    {
      patch: {
        "x-kubernetes-group-version-kind": { group, kind, version },
        parameters: [{ name: "fieldValidation", in: "query" }],
        responses: {},
      },
    },
  ]);
  return {
    openapi: "3.0.0",
    info: { title: "sandbox", version: "1" },
    paths: Object.fromEntries(paths),
    components: { schemas: {} },
  };
}

/** The discovery document at a path, if there is one. */
export function discover(types: ResourceType[], path: string): object | undefined {
  if (path === "/version") return { major: "1", minor: "34", gitVersion: "v1.34.0-sandbox" };
  if (path === "/api") return { kind: "APIVersions", versions: ["v1"] };
  if (path === "/apis") return { kind: "APIGroupList", apiVersion: "v1", groups: groupsOf(types) };
  if (path === "/openapi/v3") {
    const paths = types.map(rootOf).map((root) => [root, { serverRelativeURL: `/openapi/v3/${root}` }]);
    return { paths: Object.fromEntries(paths) };
  }
  const root = path.replace(/^(\/openapi\/v3)?\//, "");
  const served = types.filter((type) => rootOf(type) === root);
  if (!served[0]) return undefined;
  if (path.startsWith("/openapi")) return openApi(served);
  const groupVersion = apiVersionOf(served[0]);
  return { kind: "APIResourceList", apiVersion: "v1", groupVersion, resources: served.flatMap(resourcesOf) };
}
