import { DescribeSecretCommand, GetSecretValueCommand } from "@aws-sdk/client-secrets-manager";
import type { DeclaredIam, Delivery } from "@lanyard/core/config";
import { secretPrefix } from "@lanyard/deployment";
import * as z from "zod";
import { unlessMissing } from "../errors.ts";
import type { Aws } from "./clients.ts";

export type CredentialType = "login" | "accesskey";

export function credentialsIn(
  iam: DeclaredIam | undefined,
): { user: string; type: CredentialType; delivery: Delivery; retain: boolean }[] {
  return (iam?.users ?? []).flatMap(({ name: user, retain, loginProfile, accessKey }) => [
    ...(loginProfile ? [{ user, retain, type: "login" as const, delivery: loginProfile }] : []),
    ...(accessKey ? [{ user, retain, type: "accesskey" as const, delivery: accessKey }] : []),
  ]);
}

/** A user's name may hold a comma, and a secret's may not. */
export const secretName = (stage: string, user: string, type: CredentialType): string =>
  `${secretPrefix(stage)}${user.replaceAll(",", "/")}/${type}`;

export const describeSecret = ({ secretsManager }: Aws, SecretId: string) =>
  unlessMissing(secretsManager.send(new DescribeSecretCommand({ SecretId })));

/** `undefined` until it holds a value of the form that Lanyard writes. */
export async function readSecret(
  { secretsManager }: Aws,
  SecretId: string,
): Promise<Record<string, string> | undefined> {
  const found = await unlessMissing(secretsManager.send(new GetSecretValueCommand({ SecretId })));
  try {
    return z.record(z.string(), z.string()).parse(JSON.parse(found?.SecretString ?? ""));
  } catch {
    // The parser's message would quote the secret.
    return undefined;
  }
}
