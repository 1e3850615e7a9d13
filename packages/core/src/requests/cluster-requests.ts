import type { Config } from "../config/types.ts";
import type { Cluster, Principal, PrincipalRef } from "../model.ts";
import { MARK_KEY, parseMark } from "../plan/mark.ts";
import { principalKeyOf, principalKeyOfRef } from "../principal-key.ts";
import { refersTo } from "../principals.ts";
import { type NamedRequest, REQUEST_SOURCES, type Request, type SourceState } from "./sources.ts";

/** The deployment that reads the file. The roles that it makes bear its mark, and by default are in its account. */
interface Deployment {
  config: Config;
  account: string;
  deployment: string;
}

/** Every source's requests on one cluster, indexed so that one principal's look-up does not grow with the file. */
export class ClusterRequests {
  readonly cluster: Cluster & SourceState;
  /** Those for groups and permission sets, which stand for any number of principals. */
  readonly forGroups: Request[];
  readonly #byPrincipal = new Map<string, Request[]>();
  readonly #deployed: Deployment;
  readonly #base?: ClusterRequests;

  /** `added` is for `including`. */
  constructor(
    deployed: Deployment,
    cluster: Cluster & SourceState,
    added?: { to: ClusterRequests; requests: NamedRequest[] },
  ) {
    const { config, account, deployment } = deployed;
    this.cluster = cluster;
    this.#deployed = deployed;
    this.#base = added?.to;
    this.forGroups = [...(added?.to.forGroups ?? [])];
    const all =
      added?.requests ?? REQUEST_SOURCES.flatMap((source) => source.onCluster?.(config, cluster, deployment) ?? []);
    for (const named of all) {
      const { via: ref } = named.source;
      const via = ref.declared && account !== cluster.account ? { ...ref, account: ref.account ?? account } : ref;
      const request = { ...named, source: { ...named.source, via } };
      const key = principalKeyOfRef(via, cluster.account);
      if (key) this.#byPrincipal.set(key, [...this.naming(key), request]);
      else this.forGroups.push(request);
    }
  }

  /** With requests that the table keeps under their principals, being too many for the cluster's record. */
  including(requests: NamedRequest[]): ClusterRequests {
    return requests.length > 0 ? new ClusterRequests(this.#deployed, this.cluster, { to: this, requests }) : this;
  }

  get principalKeys(): string[] {
    return [...new Set([...(this.#base?.principalKeys ?? []), ...this.#byPrincipal.keys()])];
  }

  /** Those that use this name, whether or not such a principal exists. */
  naming(principalKey: string): Request[] {
    return this.#byPrincipal.get(principalKey) ?? this.#base?.naming(principalKey) ?? [];
  }

  /** Whether a reference means this principal. Another stage's role may have a declared one's name and path. */
  means(via: PrincipalRef, principal: Principal): boolean {
    if (via.declared && parseMark(principal.tags[MARK_KEY])?.deployment !== this.#deployed.deployment) return false;
    return refersTo(via, principal, this.cluster.account);
  }

  /** Everything requested for this principal here, its own tags included. */
  for(principal: Principal): Request[] {
    const own = REQUEST_SOURCES.flatMap((source) => source.onPrincipal?.(principal, this.cluster) ?? []);
    const others = [...this.naming(principalKeyOf(principal)), ...this.forGroups];
    return [...own, ...others.filter(({ source }) => source.via && this.means(source.via, principal))];
  }
}
