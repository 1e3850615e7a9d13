/** Declared IAM's kinds, under names of their own and with what differs for a namespace. */

import { type GroupSpec, type HolderSpec, POD_ROLE_PATHS, type PolicySpec, type RoleSpec } from "@lanyard/core/config";
import type { Write } from "@lanyard/core/plan";
import { inParallel } from "../../async.ts";
import type { CredentialType } from "../../aws/secrets.ts";
import { attempt, type Kind } from "../../converge/kind.ts";
import { markFor } from "../../converge/pass.ts";
import { creationsIn } from "../../state/declared.ts";
import { type IamType, namespaceKind } from "../../state/namespace-iam.ts";
import { AccountIam } from "../declared/account-iam.ts";
import { groupKind } from "../declared/groups.ts";
import { policyKind } from "../declared/policies.ts";
import { roleKind } from "../declared/roles.ts";
import { deleteKeys, deletePassword, hasPassword, keysOf } from "../declared/sign-in.ts";
import { userKind } from "../declared/users.ts";

/** Where aws-iam-operator put everything. A path cannot change, so what is adopted stays there. */
export const OPERATOR_PATH = "/";

export interface UserSpec extends HolderSpec {
  /** The ways in which it may sign in. The cluster's scope issues them, and any other is taken away here. */
  credentials?: CredentialType[];
}

export class NamespaceIam extends AccountIam {
  readonly #noted = creationsIn(this.pass.records);
  override readonly creations: ReturnType<typeof creationsIn> = {
    read: (kind, key) => this.#noted.read(namespaceKind(kind), key),
    // A role shows its mark in every read, so nothing needs noting.
    save: async (kind, key, data) => (kind === "role" ? undefined : this.#noted.save(namespaceKind(kind), key, data)),
    remove: (kind, key) => this.#noted.remove(namespaceKind(kind), key),
  };

  override isUnderPath(path = "/"): boolean {
    return path === POD_ROLE_PATHS.namespaces || path === OPERATOR_PATH;
  }

  override unlisted(...[kind, ...rest]: Parameters<AccountIam["unlisted"]>) {
    return super.unlisted(namespaceKind(kind), ...rest);
  }

  listOf(type: IamType) {
    return { policy: this.policies, role: this.roles, user: this.users, group: this.groups }[type];
  }

  attachedTo(type: IamType, key: string): string[] {
    const holder = this.listOf(type).get(key);
    const attached = holder && "AttachedManagedPolicies" in holder ? holder.AttachedManagedPolicies : undefined;
    return attached?.flatMap(({ PolicyArn }) => PolicyArn ?? []) ?? [];
  }

  membersOf(groupKey: string): string[] {
    const name = this.groups.get(groupKey)?.GroupName ?? "";
    return [...this.users.values()].flatMap(({ UserName = "", GroupList }) =>
      GroupList?.includes(name) ? UserName : [],
    );
  }
}

export type Update<Spec> = Extract<Write<Spec>, { action: "update" }>;

/** An update is made only once `first` has succeeded. */
export const beforeUpdate = <Spec>(kind: Kind<Spec>, first: (step: Update<Spec>) => Promise<unknown>): Kind<Spec> => ({
  ...kind,
  write: (steps) =>
    inParallel(steps, async (step) => {
      const failure = step.action === "update" ? await attempt(() => first(step)) : undefined;
      return failure ?? (await kind.write([step]))[0];
    }),
});

/** `comparable` leaves out of what was read whatever a manifest has no say in. */
function renamed<Spec>(
  iam: NamespaceIam,
  type: IamType,
  kind: Kind<Spec>,
  comparable: (found: Spec, desired: Spec, isOurs: boolean) => Spec | Promise<Spec> = (found) => found,
): Kind<Spec> {
  const name = namespaceKind(type);
  return {
    ...kind,
    name,
    contested: true,
    async read(key, about) {
      const found = await kind.read(key, about);
      if (found.state !== "present") return found;
      const own = markFor(iam.pass, name, key);
      const isOurs = type === "group" ? found.mark !== undefined : found.mark?.claim === own.claim;
      const spec = about.desired ? await comparable(found.spec, about.desired, isOurs) : found.spec;
      // A policy and a group are known by a noted id, which does not name their namespace.
      const isNoted = isOurs && (type === "group" || type === "policy") && found.mark?.deployment === own.deployment;
      return { ...found, spec, mark: isNoted ? { ...own, principalId: about.claim?.principal?.id } : found.mark };
    },
    async write(steps) {
      const failures = await kind.write(steps);
      // The same lists go on to serve the other kinds, and the other clusters.
      for (const [index, { action, key }] of steps.entries()) {
        if (action === "delete" && !failures[index]) iam.listOf(type).delete(key);
      }
      return failures;
    },
  };
}

/** A manifest has no tags, so those that others put on, such as for billing, are not drift. */
const withOwnTags = <Spec extends HolderSpec>(found: Spec, { tags = {} }: Spec): Spec => ({
  ...found,
  tags: Object.fromEntries(Object.entries(found.tags ?? {}).filter(([key]) => key in tags)),
});

function namespaceUserKind(accountIam: NamespaceIam): Kind<UserSpec> {
  const { iam, pass } = accountIam;
  const kind = renamed<UserSpec>(accountIam, "user", userKind(accountIam), async (found, desired, isOurs) => {
    const { credentials: asked = [] } = desired;
    const mayRead = isOurs || pass.adoption !== undefined;
    const hasKey = asked.includes("accesskey") || (mayRead && (await keysOf(iam, found.name)).length > 0);
    const hasLogin = asked.includes("login") || (mayRead && (await hasPassword(iam, found.name)));
    return { ...withOwnTags(found, desired), credentials: credentialTypes(hasKey, hasLogin) };
  });
  return beforeUpdate(kind, async ({ observed, desired }) => {
    for (const type of observed.spec.credentials ?? []) {
      if (desired.spec.credentials?.includes(type)) continue;
      await (type === "login" ? deletePassword : deleteKeys)(iam, observed.spec.name);
    }
  });
}

export const credentialTypes = (accessKey: boolean, login: boolean): CredentialType[] => [
  ...(accessKey ? (["accesskey"] as const) : []),
  ...(login ? (["login"] as const) : []),
];

/** Keyed by name in lower case. */
export function namespaceKinds(iam: NamespaceIam) {
  const roles = roleKind(iam, { name: "role", comparesTrust: iam.pass.adoption !== undefined });
  return {
    // IAM cannot change a policy's description.
    policy: renamed<PolicySpec>(iam, "policy", policyKind(iam), (found, { description }) => ({
      ...found,
      description,
    })),
    role: renamed<RoleSpec>(iam, "role", roles, withOwnTags),
    user: namespaceUserKind(iam),
    group: renamed<GroupSpec>(iam, "group", groupKind(iam)),
  };
}
