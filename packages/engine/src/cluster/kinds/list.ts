/** Every kind of resource that a cluster's scope writes. Whatever applies to them all goes through this list. */

import type { Pass } from "../../converge/pass.ts";
import type { ManagedCluster } from "../managed-cluster.ts";
import { addonKind } from "./addon.ts";
import { associationKind } from "./association.ts";
import { bindingKind, resourceBindingKind } from "./binding.ts";
import { clusterRoleKind, definitionKind } from "./definition.ts";
import { elevationKind } from "./elevation.ts";
import { EntryKind, OwnEntryKind } from "./entry.ts";
import type { ClusterKind, KindContext } from "./kind.ts";
import { configMapKind } from "./objects.ts";
import { providerKind } from "./provider.ts";
import { rowKind } from "./row.ts";
import { secretKind } from "./secret.ts";
import { roleServiceAccountKind, serviceAccountKind } from "./service-account.ts";
import { trustKind } from "./trust.ts";
import { userSecretKind } from "./user-secret.ts";

/** Those in IAM, which outlive the cluster. There is no `cluster` once it has been deleted. */
export const kindsOutsideCluster = (pass: Pass, cluster?: ManagedCluster) => ({
  provider: providerKind(pass, cluster),
  trust: trustKind(pass),
});

/** In the order in which expiry takes them away. */
export const clusterKinds = (context: KindContext) => ({
  elevation: elevationKind(context),
  entry: new EntryKind(context),
  ownEntry: new OwnEntryKind(context),
  row: rowKind(context),
  binding: bindingKind(context),
  association: associationKind(context),
  serviceAccount: serviceAccountKind(context),
  ...kindsOutsideCluster(context.pass, context.cluster),
  configMap: configMapKind(context),
  addon: addonKind(context),
  secret: secretKind(context),
  userSecret: userSecretKind(context),
  roleServiceAccount: roleServiceAccountKind(context),
  resourceBinding: resourceBindingKind(context),
  clusterRole: clusterRoleKind(context),
  definition: definitionKind(context),
});

export type ClusterKinds = ReturnType<typeof clusterKinds>;

export const listKinds = (kinds: Partial<ClusterKinds>) => Object.values(kinds) as ClusterKind<unknown>[];
