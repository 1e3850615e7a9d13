/** Pods' roles are declared IAM's kind of role under another name, so that neither takes the other's for its own. */

import {
  GetRoleCommand,
  GetRolePolicyCommand,
  paginateListAttachedRolePolicies,
  paginateListRolePolicies,
  type Role,
} from "@aws-sdk/client-iam";
import { principalKeyOf } from "@lanyard/core";
import { type RoleSpec, sectionOfPath } from "@lanyard/core/config";
import { fromPages, inParallel, memoized, together } from "../../async.ts";
import type { AccountDetails } from "../../aws/iam.ts";
import type { Kind } from "../../converge/kind.ts";
import type { Pass } from "../../converge/pass.ts";
import { unlessMissing } from "../../errors.ts";
import { accountOfScope } from "../../scopes.ts";
import { SETTLE_TIME } from "../../state/jobs.ts";
import { POD_ROLE } from "../../state/pod-roles.ts";
import { AccountIam } from "../declared/account-iam.ts";
import { roleKind } from "../declared/roles.ts";

class ListedPodIam extends AccountIam {
  /** A role shows its mark in every read, so nothing needs noting. */
  override readonly creations = { read: async () => undefined, save: async () => {}, remove: async () => {} };

  override isUnderPath(path = "/"): boolean {
    return sectionOfPath(path) !== undefined;
  }

  async load(_key: string): Promise<void> {}
}

/** Reads each role when it is asked for, so that a new one does not wait for a list of the whole account. */
class UnlistedPodIam extends ListedPodIam {
  readonly #settings = new Map<string, Role>();
  override readonly roleSettings = memoized(async () => this.#settings);

  constructor(pass: Pass) {
    super(pass, { roles: [], users: [], groups: [], policies: [] });
  }

  override async load(key: string): Promise<void> {
    const client = this.iam;
    const role = (await unlessMissing(client.send(new GetRoleCommand({ RoleName: key }))))?.Role;
    if (!role) return void this.roles.delete(key);
    this.roles.set(key, role);
    this.#settings.set(key, role);
    // It is someone else's, and the functions may not read its policies.
    if (!this.isUnderPath(role.Path)) return;
    const { RoleName } = role;
    const [AttachedManagedPolicies, inline] = await together([
      fromPages(paginateListAttachedRolePolicies({ client }, { RoleName }), (page) => page.AttachedPolicies),
      fromPages(paginateListRolePolicies({ client }, { RoleName }), (page) => page.PolicyNames),
    ]);
    const RolePolicyList = await inParallel(inline, (PolicyName) =>
      client.send(new GetRolePolicyCommand({ RoleName, PolicyName })),
    );
    this.roles.set(key, { ...role, AttachedManagedPolicies, RolePolicyList });
  }
}

export const podRoleKey = (pass: Pass, name: string): string =>
  principalKeyOf({ account: accountOfScope(pass.scope), type: "role", name });

/** Keyed by name in lower case. Without `details` it reads role by role. */
export function podRoleKind(pass: Pass, details?: AccountDetails): Kind<RoleSpec> {
  const podIam = details ? new ListedPodIam(pass, details) : new UnlistedPodIam(pass);
  const kind = roleKind(podIam, { name: POD_ROLE, comparesTrust: false });
  return {
    ...kind,
    adoptable: false,
    async read(key, about) {
      await podIam.load(key);
      return kind.read(key, about);
    },
    async write(steps) {
      // No event tells of Lanyard's own calls. This has each role indexed and its cluster told, even after a crash.
      const at = pass.runtime.now() + SETTLE_TIME;
      await pass.requeue.addNow(...steps.map(({ key }) => ({ name: podRoleKey(pass, key), at })));
      return kind.write(steps);
    },
  };
}
