import { type EKSClient, paginateListPodIdentityAssociations } from "@aws-sdk/client-eks";
import type { Cluster } from "@lanyard/core";
import type { ClusterSettings } from "@lanyard/core/config";
import type { Backend } from "@lanyard/core/plan";
import { settingsFor } from "@lanyard/core/policy";
import { ClusterRequests } from "@lanyard/core/requests";
import { fromPages, memoized } from "../async.ts";
import type { ClusterFacts } from "../aws/eks.ts";
import { discoverNodes } from "../aws/nodes.ts";
import { addonKind } from "../kinds/addon.ts";
import { associationKind } from "../kinds/association.ts";
import { EntryKind } from "../kinds/entry.ts";
import { bindingKind, configMapKind, keyOfObject, splitObjectKey } from "../kinds/objects.ts";
import { providerKind } from "../kinds/provider.ts";
import { rowKind } from "../kinds/row.ts";
import { secretKind } from "../kinds/secret.ts";
import { serviceAccountKind, serviceAccountPath } from "../kinds/service-account.ts";
import { trustKind } from "../kinds/trust.ts";
import { AuthDocument, AWS_AUTH } from "../kubernetes/aws-auth.ts";
import { type ConfigMap, corePath, type Kube } from "../kubernetes/client.ts";
import type { Pass } from "../pass/pass.ts";
import { isWatched } from "../runtime.ts";
import { askersIn } from "../state/attribution.ts";
import type { ClusterRecord } from "../state/fleet.ts";
import { connect } from "./reach.ts";

/** The job, and the subject, for what belongs to the cluster as a whole. */
export const CLUSTER = "cluster";

async function listAssociations(client: EKSClient, { name: clusterName }: Cluster, key?: string) {
  const { namespace, name: serviceAccount } = key ? splitObjectKey(key) : { name: undefined };
  const pages = paginateListPodIdentityAssociations({ client }, { clusterName, namespace, serviceAccount });
  const found = await fromPages(pages, (page) => page.associations);
  return new Map(found.map((one) => [`${one.namespace}/${one.serviceAccount}`, one.associationId]));
}

/** What a pass reads at most once. `inBulk` lists a whole kind, which is cheaper when all of it will be asked for. */
function readsOf(site: Site, inBulk: boolean) {
  const { eks, kube, cluster, pass } = site;
  const associationIds = memoized(() => listAssociations(eks, cluster));
  const serviceAccounts = memoized(async () => {
    return new Map((await kube.list(corePath("serviceaccounts"))).map((found) => [keyOfObject(found), found]));
  });
  return {
    associationIds,
    associationId: memoized(async (key) =>
      (await (inBulk ? associationIds() : listAssociations(eks, cluster, key))).get(key),
    ),
    serviceAccount: memoized(async (key) =>
      inBulk ? (await serviceAccounts()).get(key) : kube.get(serviceAccountPath(key)),
    ),
    namespace: memoized((name) => kube.get(corePath("namespaces", undefined, name))),
    awsAuth: memoized(async () => new AuthDocument(await kube.get<ConfigMap>(AWS_AUTH), pass.runtime.deployment)),
    nodes: memoized(() => discoverNodes(pass.aws, cluster)),
    whoAsked: askersIn(pass.runtime, cluster.arn),
  };
}

const kindsOf = (site: Site) => ({
  entry: new EntryKind(site),
  ownEntry: new EntryKind(site, "own-entry"),
  row: rowKind(site),
  binding: bindingKind(site),
  association: associationKind(site),
  serviceAccount: serviceAccountKind(site),
  trust: trustKind(site.pass),
  provider: providerKind(site.pass, { clusterLives: true }),
  addon: addonKind(site),
  configMap: configMapKind(site),
  secret: secretKind(site),
});

/** One cluster, as one pass finds it. */
export class Site {
  readonly pass: Pass;
  /** With the tags in force, which are the live ones but for the pins. */
  readonly cluster: ClusterFacts;
  /** Absent when the file matches no entry to it, or no longer watches its account or region. */
  readonly settings?: ClusterSettings;
  /** How to get in, watched or not: what was granted here must still expire. */
  readonly wayIn?: Pick<ClusterSettings, "kubernetesApi" | "kubernetesRole">;
  readonly eks: EKSClient;
  readonly kube: Kube;
  readonly reads: ReturnType<typeof readsOf>;
  readonly kinds: ReturnType<typeof kindsOf>;
  record: ClusterRecord;
  #asks?: { nodes: ClusterRecord["nodes"]; asks: ClusterRequests };

  constructor(pass: Pass, cluster: ClusterFacts, record: ClusterRecord, from?: { site: Site; share: boolean }) {
    this.pass = pass;
    this.cluster = cluster;
    this.record = record;
    const matched = settingsFor(pass.runtime.config, cluster);
    this.settings = isWatched(pass.runtime, cluster) ? matched : undefined;
    this.wayIn = matched;
    this.eks = pass.aws.eks(cluster);
    this.kube = from?.site.kube ?? connect(this);
    this.reads = from?.share ? from.site.reads : readsOf(this, from !== undefined);
    this.kinds = kindsOf(this);
    this.#asks = from ? from.site.#asks : undefined;
    pass.born = cluster.born;
  }

  /** The same cluster for a dry pass that will look at all of it, and so reads in bulk. */
  forSurvey(pass: Pass): Site {
    return new Site(pass, this.cluster, this.record, { site: this, share: false });
  }

  /** The same cluster and the same reads, for another pass. */
  continuedBy(pass: Pass): Site {
    return new Site(pass, this.cluster, this.record, { site: this, share: true });
  }

  get asks(): ClusterRequests {
    const { nodes } = this.record;
    if (this.#asks?.nodes !== nodes) {
      const { runtime } = this.pass;
      this.#asks = { nodes, asks: new ClusterRequests(runtime, this.cluster, runtime.config.grants, nodes) };
    }
    return this.#asks.asks;
  }

  get enforce(): boolean {
    return this.settings?.mode === "enforce";
  }

  get hasEntries(): boolean {
    return this.cluster.authMode !== "CONFIG_MAP";
  }

  get hasAwsAuth(): boolean {
    return this.cluster.authMode !== "API";
  }

  get hasKubernetes(): boolean {
    return this.wayIn?.kubernetesApi ?? true;
  }

  get backend(): Backend {
    return this.hasEntries && !(this.hasAwsAuth && this.settings?.backend === "aws-auth") ? "entries" : "aws-auth";
  }

  get wantsOidc(): boolean {
    return this.settings !== undefined && (this.settings.oidc || this.asks.oidc);
  }
}
