/** Why the API server would call an object invalid. */

import { isDeepStrictEqual } from "node:util";
import type { Reference } from "./authorize.ts";
import type { KubeObject } from "./objects.ts";
import { DEFINITIONS, type DefinitionSpec, RBAC, type ResourceType } from "./resources.ts";
import { rulesOf } from "./rules.ts";
import { structuralFaults } from "./schema.ts";

type Check = (object: KubeObject, before?: KubeObject) => (string | false | undefined)[];

const PATH_SEGMENT = /^[^/%]+$/;
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
const DNS_SUBDOMAIN = /^(?!.{254})[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;
const LABEL_VALUE = /^([a-z0-9]([\w.-]{0,61}[a-z0-9])?)?$/i;

function namePatternOf({ group, resource }: ResourceType): RegExp {
  if (group === RBAC || resource === "events") return PATH_SEGMENT;
  return resource === "namespaces" ? DNS_LABEL : DNS_SUBDOMAIN;
}

const checkMetadata: Check = ({ metadata: { uid, labels = {}, annotations = {}, finalizers = [] } }, before) => [
  Object.entries(annotations).flat().join("").length > 262_144 && "metadata.annotations: Too long",
  !Object.values(labels).every((value) => LABEL_VALUE.test(value)) && "metadata.labels: Invalid value",
  before && uid !== before.metadata.uid && "metadata.uid: field is immutable",
  before?.metadata.deletionTimestamp &&
    !finalizers.every((finalizer) => before.metadata.finalizers?.includes(finalizer)) &&
    "metadata.finalizers: no new finalizers can be added if the object is being deleted",
];

const checkData: Check = ({ data = {} }) => [JSON.stringify(data).length > 1_048_576 && "data: Too long"];

const checkRole: Check = (role) =>
  rulesOf(role).flatMap(({ verbs, apiGroups, resources, nonResourceURLs }) => [
    !verbs?.length && "rules.verbs: Required value",
    nonResourceURLs?.length
      ? Boolean(role.metadata.namespace || resources?.length) && "rules.nonResourceURLs: Invalid value"
      : !(apiGroups?.length && resources?.length) && "rules: apiGroups and resources are required",
  ]);

const checkBinding: Check = ({ metadata, roleRef, subjects = [] }, before) => [
  before && !isDeepStrictEqual({ apiGroup: RBAC, ...(before.roleRef as object) }, roleRef) && "cannot change roleRef",
  !["ClusterRole", metadata.namespace && "Role"].includes((roleRef as Reference).kind ?? "") &&
    "roleRef.kind: Unsupported value",
  ...(subjects as Reference[]).flatMap(({ kind, name, namespace = metadata.namespace }) => [
    !["User", "Group", "ServiceAccount"].includes(kind) && "subjects.kind: Unsupported value",
    !name && "subjects.name: Required value",
    kind === "ServiceAccount" && !namespace && "subjects.namespace: Required value",
  ]),
];

const checkEvent: Check = ({ metadata, involvedObject }) => [
  ((involvedObject as Reference | undefined)?.namespace ?? "default") !== metadata.namespace &&
    "involvedObject.namespace: does not match event.namespace",
];

const checkDefinition: Check = ({ metadata, spec }, before) => {
  const { group, names, scope, versions } = spec as DefinitionSpec;
  return [
    metadata.name !== `${names.plural}.${group}` && 'metadata.name: must be spec.names.plural+"."+spec.group',
    !group.includes(".") && "spec.group: should be a domain with at least one dot",
    before && scope !== (before.spec as DefinitionSpec).scope && "spec.scope: field is immutable",
    versions.filter(({ storage }) => storage).length !== 1 && "spec.versions: must have exactly one storage version",
    ...versions.flatMap(({ schema }) => structuralFaults(schema?.openAPIV3Schema)),
  ];
};

const CHECKS: Record<string, Check | undefined> = {
  configmaps: checkData,
  secrets: checkData,
  events: checkEvent,
  roles: checkRole,
  clusterroles: checkRole,
  rolebindings: checkBinding,
  clusterrolebindings: checkBinding,
  [DEFINITIONS]: checkDefinition,
};

export function faultsIn(type: ResourceType, object: KubeObject, before?: KubeObject): string[] {
  return [
    !namePatternOf(type).test(object.metadata.name) && "metadata.name: Invalid value",
    ...checkMetadata(object, before),
    ...(CHECKS[type.resource]?.(object, before) ?? []),
  ].flatMap((fault) => fault || []);
}
