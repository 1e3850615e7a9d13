/** eksctl's ClusterConfig. */

import { digest } from "../digest.ts";
import { authKeyOf } from "../plan/desired/row.ts";
import { principalOf, spelt } from "./access.ts";
import { WHOLE_ACCOUNT } from "./aws-auth.ts";
import type { Draft, DraftCluster, Item } from "./draft.ts";
import { importAsWorkload, type Workload } from "./eksctl-workload.ts";
import { authenticationModeIn, importEntries, rowIn } from "./entries.ts";
import type { Field } from "./field.ts";

/** What eksctl calls the same things for each mechanism. */
const KEYS = {
  irsa: {
    role: "attachRoleARN",
    policies: "attachPolicyARNs",
    inline: "attachPolicy",
    boundary: "permissionsBoundary",
  },
  pod: {
    role: "roleARN",
    policies: "permissionPolicyARNs",
    inline: "permissionPolicy",
    boundary: "permissionsBoundaryARN",
  },
};

const KEEP_IT = "To keep the role that it has, use `lanyard import --live`.";

function policyIn(field: Field): unknown {
  const value = field.take();
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return field.refuse("is not JSON.");
  }
}

function wellKnownPoliciesOf(item: Field): string[] {
  const field = item.get("wellKnownPolicies");
  return field.unreadKeys().filter((key) => field.get(key).flag());
}

/** Declared without these, a role would lack its permissions, or trust other pods than it does. */
function whatOnlyEksctlWrites(item: Field, chosen: string[]): string | undefined {
  const hasPattern = item.get("subjectPattern").isSet;
  const keys = [chosen.length > 0 && `wellKnownPolicies (${chosen.join(", ")})`, hasPattern && "subjectPattern"];
  return keys.filter(Boolean).join(" and ") || undefined;
}

/** Gives what holds the grant. */
function importWorkload(
  draft: Draft,
  cluster: DraftCluster,
  item: Field,
  workload: Workload,
  options: object = {},
): Item {
  const keys = KEYS[workload.kind];
  const grant = { [workload.kind]: [spelt(workload)], ...options };
  const existing = item.get(keys.role).text();
  // eksctl never edits the trust of a role that it was given.
  if (existing) return draft.grant(item, cluster, principalOf(existing), { ...grant, trust: "check" });

  const name = item.get("roleName").text();
  const wellKnown = wellKnownPoliciesOf(item);
  const inline = policyIn(item.get(keys.inline));
  const [policies, boundary] = [item.get(keys.policies).texts(), item.get(keys.boundary).text()];
  const tags = item.get("tags").take();

  // A workload has none of these. A role with a name or tags is declared, where it can be, and so keeps them.
  const fitsWorkload = !item.get("subjectPattern").isSet && !Object.values(options).some(Boolean);
  const converted =
    fitsWorkload && (wellKnown.length > 0 || !(name || tags))
      ? importAsWorkload(draft, cluster, item, workload, { wellKnown, policies, inline, boundary })
      : undefined;
  if (converted && "body" in converted) {
    const lost = [name && `the name ${name}`, tags && "its tags"].filter(Boolean).join(" or ");
    const role = `a new role for ${spelt(workload)}, with a permissions boundary${lost && ` and without ${lost}`}`;
    converted.caveats.push(`${converted.label} makes ${role}. ${KEEP_IT}`);
    return converted;
  }

  const special = whatOnlyEksctlWrites(item, wellKnown);
  if (special) {
    const why = converted
      ? `has ${special}, and the preset for that needs more. ${converted.advice}`
      : `has ${special}, which only eksctl can write.`;
    if (!name) item.refuse(`${why} ${KEEP_IT}`);
    draft.leaveOut(item, `iam.roles.${name}`, `It ${why} The role stays eksctl's, and the grant uses it as it is.`);
    return draft.grant(item, cluster, `role/${name}`, { ...grant, trust: "check" });
  }
  const role = { policies, inlinePolicies: inline ? { inline } : undefined, boundary, tags };
  if (name) {
    // Apart from the role, so that its pods are provided for before the role is adopted.
    const declared = draft.declare(item, "roles", name, role);
    return Object.assign(draft.grant(item, cluster, `role/${name}`, grant), { needs: [declared] });
  }
  // Names that are joined can collide, or pass IAM's 64 characters.
  const parts = [cluster.match.name, workload.namespace, workload.serviceAccount];
  const key = `${parts.join("-").slice(0, 55)}-${digest(parts).slice(0, 8)}`;
  const declared = draft.declare(item, "roles", key, { ...role, grants: [{ clusters: cluster.match, ...grant }] });
  declared.caveats.push(
    `CloudFormation named the role of ${spelt(workload)}, so iam.roles.${key} is a new one. ${KEEP_IT}`,
  );
  return declared;
}

function importServiceAccount(draft: Draft, cluster: DraftCluster, item: Field) {
  const metadata = item.get("metadata");
  const [namespace = "default", serviceAccount] = [metadata.get("namespace").text(), metadata.get("name").required()];
  const roleOnly = item.get("roleOnly").flag();
  const { caveats } = importWorkload(draft, cluster, item, { kind: "irsa", namespace, serviceAccount });
  if (roleOnly) caveats.push(`${item.name} is roleOnly, but Lanyard also annotates ${namespace}/${serviceAccount}.`);
  else cluster.settings.createServiceAccounts = true;
}

function importAssociation(draft: Draft, cluster: DraftCluster, item: Field) {
  const [namespace, serviceAccount] = [item.get("namespace").required(), item.get("serviceAccountName").required()];
  const options = {
    targetRole: item.get("targetRoleARN").text(),
    sessionPolicy: policyIn(item.get("policy")),
    disableSessionTags: item.get("disableSessionTags").flag() || undefined,
  };
  const grant = importWorkload(draft, cluster, item, { kind: "pod", namespace, serviceAccount }, options);
  const caveat = (text: string) => grant.caveats.push(`${item.name}.${text}`);
  if (options.sessionPolicy && !options.disableSessionTags) caveat("policy turns session tags off, as EKS requires.");
  if (item.get("tags").take()) caveat("tags are not put on the association.");
  if (options.targetRole && grant.body.trust !== "check") {
    caveat(
      "targetRoleARN works only if the role's policies allow sts:AssumeRole and sts:TagSession on it. Lanyard adds neither.",
    );
  }
}

function importWorkloads(draft: Draft, cluster: DraftCluster, iam: Field) {
  if (iam.get("withOIDC").flag()) cluster.settings.oidc = true;
  draft.each(iam.get("serviceAccounts"), (item) => importServiceAccount(draft, cluster, item));
  draft.each(iam.get("podIdentityAssociations"), (item) => importAssociation(draft, cluster, item));
}

function importAccess(draft: Draft, cluster: DraftCluster, file: Field) {
  const access = file.get("accessConfig");
  const mode = authenticationModeIn(access);
  cluster.authenticationMode ??= mode;
  importEntries(draft, cluster, access.get("accessEntries"), mode ?? "API_AND_CONFIG_MAP");

  const mapped = new Set<string>();
  draft.each(file.get("iamIdentityMappings"), (mapping) => {
    if (mapping.get("account").isSet) mapping.refuse(`maps an account. ${WHOLE_ACCOUNT}`);
    if (mapping.get("serviceName").isSet) mapping.refuse("maps an AWS service, whose bindings eksctl makes.");
    if (mapping.get("namespace").isSet) mapping.refuse("has a namespace and no serviceName, so eksctl refuses it.");
    const row = rowIn(mapping, mapping.get("arn"));
    if (mapping.get("noDuplicateARNs").flag() && mapped.has(row.arn)) {
      mapping.refuse("has noDuplicateARNs, so eksctl keeps the earlier mapping of its ARN.");
    }
    mapped.add(row.arn);
    cluster.rows.push({ where: mapping.where, key: authKeyOf(row.arn), row });
  });
}

export function importEksctl(draft: Draft, file: Field): void {
  const metadata = file.get("metadata");
  const cluster = draft.cluster(metadata, { name: metadata.get("name").text(), region: metadata.get("region").text() });
  const iam = file.get("iam");
  draft.attempt(iam, "iam", () => importWorkloads(draft, cluster, iam));
  importAccess(draft, cluster, file);
  draft.each(file.get("addons"), (addon) => {
    const name = addon.get("name").required();
    if (name.toLowerCase() !== "eks-pod-identity-agent")
      addon.refuse(`is ${name}, an add-on that Lanyard does not keep.`);
    cluster.settings.podIdentityAgent = true;
  });
}
