/** Lambda tells a function nothing of its caller, so each call carries a signature that STS confirms. */

import { createHash, randomUUID } from "node:crypto";
import { formatDuration, formatTime, parseTime, principalKeyOfArn, UserError } from "@lanyard/core";
import { ELEVATION_LIMITS, type Person, personOf, SIGNATURE_LIFE } from "@lanyard/core/elevation";
import * as z from "zod";
import { together } from "../async.ts";
import { CALLER_IDENTITY_QUERY, presignCallerIdentity, sendPresigned } from "../aws/caller-identity.ts";
import type { Runtime } from "../runtime.ts";
import { elevateScope, spendCall } from "../state/elevations.ts";
import { indexedPrincipal } from "../state/principal-index.ts";

/** Only the parts of the presigned query that vary. The host, the action and the signed headers are Lanyard's own. */
const signedCall = z.object({
  call: z.string().max(ELEVATION_LIMITS.call),
  proof: z.object({
    "X-Amz-Credential": z.string().max(256),
    "X-Amz-Date": z.string().regex(/^\d{8}T\d{6}Z$/),
    "X-Amz-Security-Token": z.string().max(8192).optional(),
    "X-Amz-Signature": z.string().regex(/^[0-9a-f]{64}$/),
  }),
});

export type SignedCall = z.infer<typeof signedCall>;

const sha256Of = (text: string) => createHash("sha256").update(text).digest("hex");

/** They bind the signature to one deployment and one call. */
const headersFor = (functionArn: string, call: string) => ({
  "x-lanyard-call": sha256Of(call),
  "x-lanyard-function": functionArn,
});

/** With the caller's own credentials. */
export async function signCall({ aws, account, region, now }: Runtime, functionArn: string, unsigned: object) {
  const call = JSON.stringify({ ...unsigned, nonce: randomUUID() });
  const query = await presignCallerIdentity(aws.sts(account, region), region, headersFor(functionArn, call), now());
  return { call, proof: signedCall.shape.proof.parse(query) } satisfies SignedCall;
}

async function askSts(runtime: Runtime, { call, proof }: SignedCall) {
  const headers = headersFor(elevateScope(runtime), call);
  const query = {
    ...CALLER_IDENTITY_QUERY,
    "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
    "X-Amz-Expires": "60",
    "X-Amz-SignedHeaders": ["host", ...Object.keys(headers)].join(";"),
    ...proof,
  };
  try {
    return await sendPresigned(runtime.aws.sts(runtime.account, runtime.region), query, headers);
  } catch (error) {
    // Only the name is passed on: STS's message can quote the request, with its token.
    const { name, $fault } = error as Error & { $fault?: string };
    if ($fault !== "client" || /Throttl/.test(name)) throw new Error(`STS could not be asked: ${name}`);
    throw new UserError(
      `STS did not confirm the call (${name}). It was signed for another deployment, changed since, or signed with credentials that have ended.`,
    );
  }
}

/** STS leaves out a role's path. The index has it, and the id shows that the two speak of one role. */
async function identify(runtime: Runtime, { Arn = "", UserId = "" }: { Arn?: string; UserId?: string }) {
  const [id, sessionName = ""] = UserId.split(":");
  const key = principalKeyOfArn(Arn);
  const principal = key ? (await indexedPrincipal(runtime, key))?.principal : undefined;
  if (key && principal?.id !== id) {
    throw new UserError(
      `Lanyard does not know ${Arn}. Its account must be enrolled. If the role or user is new, try again in a minute.`,
    );
  }
  const person = principal && personOf(principal, sessionName);
  if (person) return person;
  throw new UserError(
    `${Arn} proves no one person. Sign in through IAM Identity Center, or use an IAM user's credentials.`,
  );
}

/** Throws `UserError` unless the call is new, fresh, unchanged, for this deployment and from a person. */
export async function verifyCall(runtime: Runtime, event: unknown): Promise<{ caller: Person; call: unknown }> {
  const signed = signedCall.safeParse(event).data;
  if (!signed) throw new UserError(`This is not a signed call of at most ${ELEVATION_LIMITS.call} characters.`);
  const signedAt = parseTime(signed.proof["X-Amz-Date"]) ?? 0;
  if (Math.abs(runtime.now() - signedAt) > SIGNATURE_LIFE) {
    const life = formatDuration(SIGNATURE_LIFE);
    throw new UserError(`The call was signed more than ${life} from ${formatTime(runtime.now())}. Check your clock.`);
  }
  const identity = await askSts(runtime, signed);
  const [caller, isNew] = await together([identify(runtime, identity), spendCall(runtime, sha256Of(signed.call))]);
  if (!isNew) throw new UserError("This call has been made already. `lanyard elevations list` shows what came of it.");
  try {
    return { caller, call: JSON.parse(signed.call) };
  } catch {
    throw new UserError("The call is not JSON.");
  }
}
