/** Access entries and rows, which eksctl and Cluster API write alike. */

import type { Row } from "../documents/aws-auth/read.ts";
import type { EntrySpec, Policies } from "../plan/desired/entry.ts";
import type { Draft, DraftCluster } from "./draft.ts";
import type { Field } from "./field.ts";

const MODES = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"];

export function authenticationModeIn(accessConfig: Field): string | undefined {
  const field = accessConfig.get("authenticationMode");
  const mode = field.text()?.toUpperCase();
  return !mode || MODES.includes(mode) ? mode : field.refuse(`must be one of ${MODES.join(", ")}.`);
}

const groupsIn = (list: Field) => list.items().map((group) => group.exactText());

export const rowIn = (mapping: Field, arn: Field): Row => ({
  arn: arn.exactText(),
  username: mapping.get("username").exactText(),
  groups: groupsIn(mapping.get("groups")),
});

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

function specOf(entry: Field): EntrySpec {
  const type = entry.get("type").text()?.toUpperCase() ?? "STANDARD";
  const username = entry.get("kubernetesUsername", "username").exactText() || undefined;
  const groups = groupsIn(entry.get("kubernetesGroups"));
  const reserved = groups.find((group) => group.startsWith("system:"));
  if (reserved) entry.refuse(`has the group ${reserved}, so EKS refuses it.`);
  if (username && type !== "STANDARD") entry.refuse(`is of type ${type} and has a username, so EKS refuses it.`);
  return { type, username, groups, policies: policiesOf(entry) };
}

export function importEntries(draft: Draft, cluster: DraftCluster, list: Field, mode: string): void {
  draft.each(list, (entry) => {
    if (mode === "CONFIG_MAP") entry.refuse("gives nothing while the authentication mode is CONFIG_MAP.");
    const drafted: DraftCluster["entries"][number] = { where: entry.where, arn: entry.get("principalARN").required() };
    cluster.entries.push(drafted);
    drafted.spec = specOf(entry);
  });
}
