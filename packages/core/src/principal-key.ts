import { parsePrincipalArn } from "./arn.ts";
import type { Principal, PrincipalRef } from "./model.ts";

type Name = Pick<Principal, "account" | "type" | "name">;

/**
 * A principal's name as IAM compares it: `<account>:role/<name>` in lower case. It leaves out the path and the unique
 * id, so a role that is remade has the same key, and its old claims are found and ended.
 */
export const principalKeyOf = ({ account, type, name }: Name): string => `${account}:${type}/${name.toLowerCase()}`;

export function parsePrincipalKey(principalKey: string): Name | undefined {
  const [, account, type, name] = /^(\d{12}):(role|user)\/(.+)$/.exec(principalKey) ?? [];
  return account && name && (type === "role" || type === "user") ? { account, type, name } : undefined;
}

export function principalKeyOfArn(arn: string): string | undefined {
  const name = parsePrincipalArn(arn);
  return name && principalKeyOf(name);
}

/** Groups and permission sets stand for any number of principals, so they give none. */
export function principalKeyOfRef({ account, type, name }: PrincipalRef, clusterAccount: string): string | undefined {
  return type === "role" || type === "user"
    ? principalKeyOf({ account: account ?? clusterAccount, type, name })
    : undefined;
}
