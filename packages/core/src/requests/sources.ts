/** Where requests come from. They all meet in `decide`. */

import { podRoleRef } from "../config/pod-roles.ts";
import type { Config } from "../config/types.ts";
import type { Cluster, NodeType, Principal, PrincipalRef, WordKind } from "../model.ts";
import { standingGrantsOn } from "../policy/on-cluster.ts";
import { workloadsOn } from "../policy/workloads.ts";
import { formatPrincipalRef } from "../principals.ts";
import type { RequestedGrant, Source } from "./grant.ts";
import { readClusterTags, readPrincipalTags, type TagValue } from "./tags/parse.ts";
import { selects } from "./tags/selector.ts";

/** One tag, standing grant, workload or discovered node role, with all its words. */
export interface Request extends Pick<RequestedGrant, "source" | "preapproved" | "options" | "trust"> {
  kind: WordKind;
  /** A tag's value as typed. */
  text?: string;
  value: TagValue;
}

/** One that names its principal. */
export type NamedRequest = Request & { source: Required<Source> };

/** A role that nodes of the cluster are using. */
export interface NodeRole {
  principal: PrincipalRef;
  type: NodeType;
  /** For example `node group workers`. */
  origin: string;
  /** Reported by EKS, rather than found by a tag that anyone could have set. */
  managed: boolean;
}

/** What was last read for the sources that take calls of their own. It stands for as long as a read fails. */
export interface SourceState {
  nodes: NodeRole[];
}

interface RequestSource {
  /** Requests that name their principal. */
  onCluster?(config: Config, cluster: Cluster & SourceState, deployment: string): NamedRequest[];
  /** Requests that a principal makes for itself. */
  onPrincipal?(principal: Principal, cluster: Cluster): Request[];
}

const principalTags: RequestSource = {
  onPrincipal: (principal, cluster) =>
    readPrincipalTags(principal.tags).flatMap(({ key, value, kind, target, parsed }) =>
      kind && target && selects(target, principal.account, cluster)
        ? { source: { type: "tag", key }, kind, text: value, value: parsed, preapproved: false }
        : [],
    ),
};

const clusterTags: RequestSource = {
  onCluster: (_config, cluster) =>
    readClusterTags(cluster.tags).grants.map(({ key, value, principal, parsed }) => ({
      source: { type: "cluster-tag", key, via: principal },
      kind: "access",
      text: value,
      value: parsed,
      preapproved: false,
    })),
};

const standingGrants: RequestSource = {
  onCluster: (config, cluster) =>
    standingGrantsOn(config, cluster).map(({ principal, words, until, options, trust }) => ({
      source: { type: "file", key: formatPrincipalRef(principal), via: principal },
      kind: words[0]?.kind ?? "access",
      value: { words, until },
      preapproved: true,
      options,
      trust,
    })),
};

const workloads: RequestSource = {
  onCluster: (config, cluster, deployment) =>
    workloadsOn({ config, deployment }, cluster).workloads.map(({ key, word, targetRole, role }) => ({
      source: { type: "workload", key, via: podRoleRef(role) },
      kind: word.kind,
      value: { words: [word] },
      preapproved: true,
      options: { targetRole },
      trust: "manage",
    })),
};

const discoveredNodes: RequestSource = {
  onCluster: (_config, { nodes }) =>
    nodes.map(({ principal, type, origin, managed }) => ({
      source: { type: "discovery", key: origin, via: principal },
      kind: "node",
      value: { words: [{ kind: "node", type }] },
      preapproved: managed,
    })),
};

export const REQUEST_SOURCES = [principalTags, clusterTags, standingGrants, workloads, discoveredNodes];

/** One for each word. A request that cannot be read has none. */
export function requestedGrants({ kind, text, value, ...shared }: Request): RequestedGrant[] {
  return "words" in value ? value.words.map((word) => ({ ...shared, word, until: value.until })) : [];
}
