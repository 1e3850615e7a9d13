import type { StandingGrant } from "../config/types.ts";
import type { Cluster, NodeType, Principal, PrincipalRef, WordKind } from "../model.ts";
import { MARK_KEY, parseMark } from "../plan/mark.ts";
import { matchesCluster } from "../policy/clusters.ts";
import { principalKeyOf, principalKeyOfRef } from "../principal-key.ts";
import { formatPrincipalRef, refersTo } from "../principals.ts";
import type { RequestedGrant, Source } from "./grant.ts";
import { readClusterTags, readPrincipalTags, type TagValue } from "./tags/parse.ts";
import { selects } from "./tags/selector.ts";

/** A role that nodes of the cluster are using. */
export interface NodeRole {
  principal: PrincipalRef;
  type: NodeType;
  /** For example `node group workers`. */
  origin: string;
  /** Reported by EKS, rather than found by a tag that anyone could have set. */
  managed: boolean;
}

/** One tag, one standing grant or one discovered node role, with all its words. */
export interface Request {
  source: Source;
  kind: WordKind;
  /** A tag's value as typed. */
  text?: string;
  value: TagValue;
  extras: Pick<RequestedGrant, "preapproved" | "options" | "trust">;
}

/** The deployment that reads the file. The roles that it declares are in its account, and bear its mark. */
export interface Home {
  account: string;
  deployment: string;
}

/** What is asked for on the cluster's side, indexed so that one principal's look-up does not grow with the file. */
export class ClusterRequests {
  readonly #named = new Map<string, Request[]>();
  readonly #home: Home;
  /** Those for groups and permission sets. */
  readonly collective: Request[] = [];
  readonly cluster: Cluster;
  /** Whether a tag asks for the OIDC provider. */
  readonly oidc: boolean;

  constructor(home: Home, cluster: Cluster, standing: StandingGrant[], nodes: NodeRole[] = []) {
    this.#home = home;
    this.cluster = cluster;
    const { grants, oidc } = readClusterTags(cluster.tags);
    this.oidc = oidc;
    for (const { key, value, principal, asks } of grants) {
      this.#add(principal, "cluster-tag", key, {
        kind: "access",
        text: value,
        value: asks,
        extras: { preapproved: false },
      });
    }
    for (const { principal, clusters, words, until, options, trust } of standing) {
      if (!matchesCluster(clusters, cluster)) continue;
      const ask = {
        kind: words[0]?.kind ?? "access",
        value: { words, until },
        extras: { preapproved: true, options, trust },
      };
      this.#add(principal, "file", formatPrincipalRef(principal), ask);
    }
    for (const { principal, type, origin, managed } of nodes) {
      const value: TagValue = { words: [{ kind: "node", type }] };
      this.#add(principal, "discovery", origin, { kind: "node", value, extras: { preapproved: managed } });
    }
  }

  #add(ref: PrincipalRef, type: Source["type"], key: string, rest: Omit<Request, "source">) {
    const { account } = this.#home;
    const via = ref.declared && account !== this.cluster.account ? { ...ref, account } : ref;
    const ask = { source: { type, key, via }, ...rest };
    const subject = principalKeyOfRef(via, this.cluster.account);
    if (subject) this.#named.set(subject, [...this.naming(subject), ask]);
    else this.collective.push(ask);
  }

  get subjects(): string[] {
    return [...this.#named.keys()];
  }

  /** Those that use this subject's name, whether or not such a principal exists. */
  naming(subject: string): Request[] {
    return this.#named.get(subject) ?? [];
  }

  /** Whether a reference means this principal. Another stage's role may have a declared one's name and path. */
  means(via: PrincipalRef, principal: Principal): boolean {
    if (via.declared && parseMark(principal.tags[MARK_KEY])?.deployment !== this.#home.deployment) return false;
    return refersTo(via, principal, this.cluster.account);
  }

  /** Everything asked for this principal here, its own tags included. */
  for(principal: Principal): Request[] {
    const own = readPrincipalTags(principal.tags).flatMap(({ key, value, kind, target, asks }): Request[] =>
      kind && target && selects(target, principal.account, this.cluster)
        ? [{ source: { type: "tag", key }, kind, text: value, value: asks, extras: { preapproved: false } }]
        : [],
    );
    const others = [...this.naming(principalKeyOf(principal)), ...this.collective];
    return [...own, ...others.filter(({ source }) => source.via && this.means(source.via, principal))];
  }
}

export function requestedGrants({ source, value, extras }: Request): RequestedGrant[] {
  return "words" in value ? value.words.map((word) => ({ source, word, until: value.until, ...extras })) : [];
}
