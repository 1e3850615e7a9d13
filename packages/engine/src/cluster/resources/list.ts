import { pending, type Verdict } from "@lanyard/core";
import type { ResourceKind } from "@lanyard/core/namespaces";
import { inParallel } from "../../async.ts";
import { verdictOf } from "../../errors.ts";
import type { KubernetesClient } from "../../kubernetes/client.ts";
import {
  type CustomObject,
  collectionPath,
  customKindOf,
  DEFINITIONS,
  definitionName,
} from "../../kubernetes/custom-resources.ts";

/** All the resources of one kind. With a `problem`, they are unknown. */
export interface Listing {
  kind: ResourceKind;
  /** Absent when the kind is not served. */
  objects?: CustomObject[];
  /** The uid of the definition, unless it is gone or going. */
  definition?: string;
  problem?: Verdict;
}

async function listKind(kube: KubernetesClient, kind: ResourceKind): Promise<Listing> {
  const name = definitionName(customKindOf(kind));
  const objects = await kube.listIfServed<CustomObject>(collectionPath(kind));
  // Read after the list: a definition that is whole now cannot have taken any resource with it before.
  const found = (await kube.get(`${DEFINITIONS}/${name}`))?.metadata;
  if (found && !objects) return { kind, problem: pending("Propagating", `Kubernetes does not serve ${name} yet.`) };
  return { kind, objects, definition: found?.deletionTimestamp ? undefined : found?.uid };
}

export const listResources = (kube: KubernetesClient, kinds: ResourceKind[]): Promise<Listing[]> =>
  inParallel(kinds, (kind) => listKind(kube, kind).catch((error) => ({ kind, problem: verdictOf(error) })));
