import { parsePrincipalArn } from "./arn.ts";
import type { Principal, PrincipalRef } from "./model.ts";
import { Mistyped } from "./typed.ts";

const FORMS = "role/<name>, user/<name>, group/<name> or sso:<permission set>, after an optional <account>:";
const REF = /^(?:(\d{12}):)?(?:sso:(.+)|(role|user|group)(\/(?:[!-~]*\/)?)([^/]+))$/i;

/** Reads a principal as tags and the file name it, or its ARN. Throws `Mistyped`. */
export function parsePrincipalRef(text: string, { pattern = false } = {}): PrincipalRef {
  const typed = text.trim().replace(/^arn:aws[a-z-]*:iam::/, "");
  const [, account, permissionSet, type = "sso", path, name = permissionSet] = REF.exec(typed) ?? [];
  if (!name) throw new Mistyped(`"${text}" is not a principal. Write ${FORMS}`);
  if (!pattern && typed.includes("*")) throw new Mistyped(`"${text}" must name one principal, without *.`);
  if (!/^[\w+=,.@*-]{1,128}$/.test(name)) throw new Mistyped(`"${name}" is not a name that IAM allows.`);
  // IAM lists a user's groups without their paths, so a path here would narrow nothing.
  if (type.toLowerCase() === "group" && path !== "/" && typed.includes("*")) {
    throw new Mistyped(`"${text}" has a path, and groups are matched by name alone.`);
  }
  return {
    type: type.toLowerCase() as PrincipalRef["type"],
    ...(account && { account }),
    ...(path && path !== "/" && { path }),
    name,
  };
}

export function formatPrincipalRef({ type, account, path = "/", name }: PrincipalRef): string {
  return `${account ? `${account}:` : ""}${type === "sso" ? `sso:${name}` : `${type}${path}${name}`}`;
}

/** Only Identity Center can make a role under the reserved path, so a look-alike name elsewhere is nothing. */
export function permissionSetOf({ type, path, name }: Pick<Principal, "type" | "path" | "name">): string | undefined {
  const reserved = type === "role" && /^\/aws-reserved\/sso\.amazonaws\.com\/([a-z0-9-]+\/)?$/.test(path);
  return reserved ? /^AWSReservedSSO_(.+)_[0-9a-f]{16}$/.exec(name)?.[1] : undefined;
}

const sameName = (a: string | undefined, b: string) => a?.toLowerCase() === b.toLowerCase();

/** IAM's names are unique whatever their path or case, so a path counts only where one was written. */
export function refersTo(ref: PrincipalRef, principal: Principal, clusterAccount: string): boolean {
  if ((ref.account ?? clusterAccount) !== principal.account) return false;
  if (ref.type === "sso") return sameName(permissionSetOf(principal), ref.name);
  if (ref.type === "group") return principal.groups.some((group) => sameName(group, ref.name));
  return (
    ref.type === principal.type && sameName(principal.name, ref.name) && (!ref.path || ref.path === principal.path)
  );
}

export const OWN_ROLES = ["route", "reconcile", "tick", "elevate", "forward", "schedule", "account"] as const;
const OWN_ROLE = new RegExp(`^lanyard(-.+-(${OWN_ROLES.join("|")}))?$`, "i");

/** Of any stage, so that one deployment cannot be used to take over another. */
export const isOwnRole = ({ type, name }: Pick<Principal, "type" | "name">): boolean =>
  type === "role" && OWN_ROLE.test(name);

/** As people type it: `role/teams/payments/api`. */
export function shortPrincipal(arn: string): string {
  const principal = parsePrincipalArn(arn);
  return principal ? `${principal.type}${principal.path}${principal.name}` : arn;
}
