/** Access entries, which eksctl and Cluster API write alike. */

import type { Policies } from "../plan/desired/entry.ts";
import type { Draft, DraftCluster } from "./draft.ts";
import type { Field } from "./field.ts";

function policiesOf(entry: Field): Policies {
  const attached = entry.get("accessPolicies").items();
  return Object.fromEntries(
    attached.map((policy) => {
      const arn = policy.get("policyARN");
      const name = /^arn:aws[a-z-]*:eks::aws:cluster-access-policy\/(\w+)$/.exec(arn.required())?.[1];
      const scope = policy.get("accessScope");
      const [type, namespaces] = [scope.get("type").required().toLowerCase(), scope.get("namespaces").texts()];
      if (type !== (namespaces.length > 0 ? "namespace" : "cluster")) {
        scope.refuse("must be of type cluster, or of type namespace with namespaces.");
      }
      return [name ?? arn.refuse("is not the ARN of an access policy."), type === "cluster" ? type : namespaces];
    }),
  );
}

export function importEntries(draft: Draft, cluster: DraftCluster, list: Field, mode: string | undefined): void {
  draft.each(list, (entry) => {
    if (mode === "CONFIG_MAP") entry.refuse("gives nothing while the authentication mode is CONFIG_MAP.");
    const spec = {
      type: entry.get("type").text()?.toUpperCase() ?? "STANDARD",
      username: entry.get("kubernetesUsername", "username").text(),
      groups: entry.get("kubernetesGroups").texts(),
      policies: policiesOf(entry),
    };
    cluster.entries.push({ where: entry.where, arn: entry.get("principalARN").required(), spec });
  });
}
