import type { EksCluster } from "../eks/cluster.ts";
import { refuse } from "../service.ts";
import type { KubeUser } from "./authenticate.ts";
import { authorize, mayDo } from "./authorize.ts";
import { startDeleting } from "./deletion.ts";
import { refuseAsModified } from "./objects.ts";
import { asServed, isSelected, list, watch } from "./read.ts";
import { type ApiRequest, attributesOf, refuseAsUnserved, serves } from "./request.ts";
import { apiVersionOf, isBuiltInGroup, type ResourceType } from "./resources.ts";
import type { Attributes } from "./rules.ts";
import { create, patch, update } from "./write.ts";

interface ReviewSpec {
  user?: string;
  groups?: string[];
  resourceAttributes?: Attributes;
  nonResourceAttributes?: Attributes;
}

const SUCCESS = { kind: "Status", apiVersion: "v1", status: "Success" };

/** A review of someone else knows only their name and groups, and so misses their access policies. */
function review(cluster: EksCluster, user: KubeUser, type: ResourceType, { body }: ApiRequest): object {
  const typed = { ...body, apiVersion: apiVersionOf(type), kind: type.kind };
  if (type.kind === "SelfSubjectReview")
    return { ...typed, status: { userInfo: { username: user.username, groups: user.groups } } };
  const { user: username = "", groups = [], resourceAttributes, nonResourceAttributes } = body.spec as ReviewSpec;
  const attributes = resourceAttributes ?? nonResourceAttributes ?? refuse("Invalid", "spec has no attributes", 422);
  const subject = type.kind === "SubjectAccessReview" ? { username, groups, policies: new Map() } : user;
  return { ...typed, status: { allowed: mayDo(cluster, subject, attributes) } };
}

export function answer(cluster: EksCluster, user: KubeUser, request: ApiRequest): object {
  const { verb, namespace, name = "", body, query } = request;
  const { objects } = cluster;
  const found = objects.types().find((one) => serves(one, request));
  // Before anything is found missing: someone who may not list a type cannot learn whether it is served.
  if (!found?.resource.startsWith("selfsubject")) authorize(cluster, user, attributesOf(request));
  const type = found ?? refuseAsUnserved(!isBuiltInGroup(request.group) && !request.subresource);
  const { resource } = type;
  const write = { cluster, user, type, request };

  if (!type.schema && resource.endsWith("reviews")) return review(cluster, user, type, request);
  if (verb === "list") return list(objects, type, request);
  if (verb === "watch") return watch(objects, type, request);
  if (verb === "create") return create(write);
  if (verb === "deletecollection") {
    const selected = query.has("dryRun") ? [] : objects.list(resource).filter((one) => isSelected(one, request));
    for (const object of selected) startDeleting(objects, resource, object);
    return SUCCESS;
  }

  const stored = objects.get(resource, namespace, name) ?? refuse("NotFound", `${resource} "${name}" not found`, 404);
  const current = asServed(type, stored);
  if (verb === "get") return current;
  if (verb === "update") return update(write, current);
  if (verb === "patch") return patch(write, current);
  if (Object.entries(body.preconditions ?? {}).some(([key, value]) => current.metadata[key as "uid"] !== value))
    refuseAsModified(resource, name);
  return body.dryRun || query.has("dryRun") ? SUCCESS : (startDeleting(objects, resource, current) ?? SUCCESS);
}
