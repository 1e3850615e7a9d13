/** Creates, updates and patches. */

import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { EksCluster } from "../eks/cluster.ts";
import { refuse } from "../service.ts";
import { admit } from "./admit.ts";
import type { KubeUser } from "./authenticate.ts";
import { finishDeleting } from "./deletion.ts";
import { refuseEscalation } from "./escalation.ts";
import { type KubeObject, mergePatch, refuseAsModified } from "./objects.ts";
import { asServed } from "./read.ts";
import { type ApiRequest, attributesOf } from "./request.ts";
import { apiVersionOf, DEFINITIONS, RBAC, type ResourceType } from "./resources.ts";
import { pruneAndDefault, schemaFaults } from "./schema.ts";
import { faultsIn } from "./validate.ts";

export interface Write {
  cluster: EksCluster;
  user: KubeUser;
  type: ResourceType;
  request: ApiRequest;
}

const refuseAsInvalid = ({ kind }: ResourceType, name: string, faults: string[]) =>
  refuse("Invalid", `${kind} "${name}" is invalid: ${faults.join(", ")}`, 422);

const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

/** With the status subresource, `/status` writes only the status, and nothing else writes it. */
function decodeCustomResource({ type, request }: Write, sent: KubeObject, before?: KubeObject): KubeObject {
  if (sent.kind !== type.kind || sent.apiVersion !== apiVersionOf(type))
    refuse("BadRequest", `the object is not a ${type.kind} of ${apiVersionOf(type)}`);
  const unknown: string[] = [];
  const object = pruneAndDefault(type.schema ?? {}, sent, unknown) as KubeObject;
  if (unknown.length > 0 && request.query.get("fieldValidation") === "Strict") {
    const message = `strict decoding error: ${unknown.map((path) => `unknown field "${path}"`).join(", ")}`;
    if (request.verb === "patch") refuseAsInvalid(type, sent.metadata.name, [message]);
    refuse("BadRequest", message);
  }
  if (!type.hasStatusSubresource) return object;
  return request.subresource && before ? { ...before, status: object.status } : { ...object, status: before?.status };
}

function generationOf(type: ResourceType, object: KubeObject, before?: KubeObject): number | undefined {
  if (!type.schema && type.resource !== DEFINITIONS) return undefined;
  const countsStatus = type.schema && !type.hasStatusSubresource;
  const counted = ({ metadata, status, ...rest }: KubeObject) => asJson(countsStatus ? { ...rest, status } : rest);
  const isSame = before && isDeepStrictEqual(counted(before), counted(object));
  return (before?.metadata.generation ?? 0) + (isSame ? 0 : 1);
}

function save(write: Write, sent: KubeObject, before?: KubeObject): KubeObject {
  const { cluster, user, type, request } = write;
  const { resource, schema } = type;
  const { namespace, subresource } = request;
  const { name } = sent.metadata;
  if ((sent.metadata.namespace || namespace) !== namespace && type.namespaced)
    refuse("BadRequest", "the namespace of the provided object does not match the namespace sent on the request");

  const decoded = schema
    ? decodeCustomResource(write, sent, before)
    : { ...sent, apiVersion: apiVersionOf(type), kind: type.kind };
  const { uid, creationTimestamp, deletionTimestamp, resourceVersion } = before?.metadata ?? {};
  const metadata = { uid, ...decoded.metadata, namespace, creationTimestamp, deletionTimestamp, resourceVersion };
  const object = admit(cluster, resource, { ...decoded, metadata }, before);
  object.metadata.generation = generationOf(type, object, before);

  if (type.group === RBAC) refuseEscalation(cluster, user, attributesOf(request), object);
  const faults = [
    ...faultsIn(type, object, before),
    ...(subresource
      ? schemaFaults(schema?.properties?.status, object.status, "status")
      : schemaFaults(schema, asJson(object))),
  ];
  if (faults.length > 0) refuseAsInvalid(type, name, faults);

  const final = asJson(asServed(type, object)) as KubeObject;
  if (request.query.has("dryRun") || (before && isDeepStrictEqual(final, asJson(before)))) return final;
  const stored = cluster.objects.put(resource, final);
  finishDeleting(cluster.objects, resource, namespace, name);
  return asServed(type, stored);
}

export function create(write: Write): KubeObject {
  const { objects } = write.cluster;
  const { resource } = write.type;
  const { namespace, body } = write.request;
  const { generateName, name = generateName ? generateName + randomBytes(3).toString("hex").slice(1) : "" } =
    body.metadata ?? {};
  if (namespace) {
    const { metadata } =
      objects.get("namespaces", undefined, namespace) ?? refuse("NotFound", `namespaces "${namespace}" not found`, 404);
    if (metadata.deletionTimestamp)
      refuse("Forbidden", `unable to create new content in namespace ${namespace} because it is being terminated`, 403);
  }
  if (objects.get(DEFINITIONS, undefined, resource)?.metadata.deletionTimestamp)
    refuse("Forbidden", "create not allowed while custom resource definition is terminating", 403);
  if (objects.get(resource, namespace, name)) refuse("AlreadyExists", `${resource} "${name}" already exists`, 409);
  return save(write, { ...body, metadata: { ...body.metadata, name } });
}

function replace(write: Write, sent: KubeObject, current: KubeObject): KubeObject {
  const { name, resourceVersion } = current.metadata;
  if (sent.metadata.name !== name) refuse("BadRequest", "the name of the object does not match the name on the URL");
  if ((sent.metadata.resourceVersion || resourceVersion) !== resourceVersion)
    refuseAsModified(write.type.resource, name);
  return save(write, sent, current);
}

export function update(write: Write, current: KubeObject): KubeObject {
  const { type, request } = write;
  const sent = request.body as KubeObject;
  const { name, uid } = current.metadata;
  if ((sent.metadata.uid || uid) !== uid) refuseAsModified(type.resource, name);
  if (!sent.metadata.resourceVersion && (type.schema || type.resource === DEFINITIONS))
    refuseAsInvalid(type, name, ["metadata.resourceVersion: must be specified for an update"]);
  return replace(write, sent, current);
}

/** A strategic merge patch, which only built-in types take, is applied as a plain one. */
export function patch(write: Write, current: KubeObject): KubeObject {
  const { contentType, body } = write.request;
  const accepted = ["merge-patch+json", ...(write.type.schema ? [] : ["strategic-merge-patch+json"])];
  if (!accepted.some((subtype) => contentType.startsWith(`application/${subtype}`)))
    refuse("UnsupportedMediaType", `the sandbox accepts only ${accepted.join(" and ")} here`, 415);
  return replace(write, mergePatch(current, body) as KubeObject, current);
}
