/** Signature Version 4 for a GET whose signature is in its query. */

import { createHash, createHmac } from "node:crypto";
import type { Cloud } from "./cloud.ts";
import { refuse } from "./service.ts";
import type { WireRequest } from "./wire.ts";

const LIFE = 900_000;

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
const encoded = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (one) => `%${one.charCodeAt(0).toString(16).toUpperCase()}`);

export const signedAt = (url: URL): number =>
  Date.parse((url.searchParams.get("X-Amz-Date") ?? "").replace(/^(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));

export function signatureOf(url: URL, headers: WireRequest["headers"], secret: string): string {
  const value = (name: string) => url.searchParams.get(name) ?? "";
  const query = [...url.searchParams]
    .filter(([key]) => key !== "X-Amz-Signature")
    .map((pair) => pair.map(encoded).join("="))
    .sort();
  const signed = value("X-Amz-SignedHeaders");
  const lines = signed.split(";").map((name) => `${name}:${headers[name] ?? ""}`);
  const request = ["GET", url.pathname, query.join("&"), ...lines, "", signed, sha256("")].join("\n");
  const scope = value("X-Amz-Credential").split("/").slice(1);
  const text = ["AWS4-HMAC-SHA256", value("X-Amz-Date"), scope.join("/"), sha256(request)].join("\n");
  return [...scope, text]
    .reduce((key, part) => createHmac("sha256", key).update(part).digest(), Buffer.from(`AWS4${secret}`))
    .toString("hex");
}

/** As STS does, it takes the same request any number of times. It has no secret for a key that it did not issue. */
export function checkPresigned(cloud: Cloud, { url, headers }: WireRequest, keyId: string): void {
  const { secret } = cloud.callerWith(keyId);
  if (!(Math.abs(cloud.clock.now() - signedAt(url)) < LIFE)) refuse("SignatureDoesNotMatch", "Signature expired.", 403);
  if (secret && url.searchParams.get("X-Amz-Signature") !== signatureOf(url, headers, secret))
    refuse("SignatureDoesNotMatch", "The request signature we calculated does not match the one you provided.", 403);
}
