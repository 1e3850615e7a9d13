/** What each kind of declared resource should be, in the form that it is read back in. */

import { sameData } from "../../digest.ts";
import { policyDigest } from "../../documents/iam-policy/compare.ts";
import type { PolicyDocument } from "../../documents/iam-policy/document.ts";
import type { Tags } from "../../model.ts";
import type { Permissions } from "./types.ts";

export interface Placed {
  name: string;
  path: string;
  retain?: boolean;
}

export interface PolicySpec extends Placed {
  description: string;
  document: PolicyDocument;
}

/** Here `policies` holds only ARNs. */
export interface HolderSpec extends Placed, Permissions {
  boundary?: string;
  tags?: Tags;
}

export interface RoleSpec extends HolderSpec {
  /** Without Lanyard's own statements. */
  trust: PolicyDocument;
  description: string;
  maxSessionDuration: number;
}

export interface GroupSpec extends HolderSpec {
  users: string[];
}

export interface ProfileSpec extends Placed {
  role?: string;
  region: string;
}

type AnySpec = Placed & Partial<PolicySpec & RoleSpec>;

function canonical({ retain, document, trust, inlinePolicies = {}, ...rest }: AnySpec) {
  const inline = Object.entries(inlinePolicies).map(([name, policy]) => [name, policyDigest(policy)]);
  return {
    ...rest,
    inline: Object.fromEntries(inline),
    documents: [document, trust].map((one) => one && policyDigest(one)),
  };
}

export const sameDeclared = (a: AnySpec, b: AnySpec): boolean => sameData(canonical(a), canonical(b));

/** Remaking a resource would break everything that names it, so these changes are refused. */
export function immovable(observed: Placed, desired: Placed): string | undefined {
  if (observed.path !== desired.path)
    return `Its path is ${observed.path}, and IAM cannot move it to ${desired.path} in place.`;
  if (observed.name !== desired.name) return `Its name is ${observed.name}, and IAM cannot rename it in place.`;
  return undefined;
}
