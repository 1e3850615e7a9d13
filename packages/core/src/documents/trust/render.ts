import { statementDigest } from "../iam-policy/compare.ts";
import {
  POLICY_VERSION,
  type PolicyDocument,
  policySize,
  type Statement,
  statementsOf,
} from "../iam-policy/document.ts";
import { admits } from "./admits.ts";
import { POD_SERVICE, type TrustNeed, WEB_IDENTITY } from "./need.ts";
import { isOwnStatement, ownPart, statementsFor } from "./statements.ts";

export const DEFAULT_TRUST_LIMIT = 2048;

export interface TrustInput {
  current?: PolicyDocument;
  /** A declared role's trust. It stands in for everything in `current` that is not Lanyard's. */
  base?: PolicyDocument;
  needs: TrustNeed[];
  sidPrefix: string;
  limit: number;
}

export interface RenderedTrust {
  document: PolicyDocument;
  /** Those that do not fit, with the size that each would have made the document. */
  refused: { need: TrustNeed; size: number }[];
}

// IAM wants at least one statement. This one's condition never holds, so it cannot block one added later.
const NO_ONE: Statement = {
  Effect: "Deny",
  Principal: { Service: POD_SERVICE },
  Action: "sts:AssumeRole",
  Condition: { StringEquals: { "aws:SourceAccount": "none" } },
};

/** What version 0.1.0 wrote instead. IAM may refuse the pairing, but where it took it, it stays. */
const FORMER_NO_ONE: Statement = { Effect: "Deny", Principal: { Service: POD_SERVICE }, Action: WEB_IDENTITY };

const isLike = (statement: Statement, other: Statement) =>
  statementDigest({ ...statement, Sid: undefined }) === statementDigest(other);

/** A role's whole trust policy: others' statements as they are, then Lanyard's for what those do not admit. */
export function renderTrust({ current, base = current, needs, sidPrefix, limit }: TrustInput): RenderedTrust {
  const others = statementsOf(base).filter((statement) => !isOwnStatement(statement, sidPrefix));
  const noOne = statementsOf(current).some((one) => isLike(one, FORMER_NO_ONE)) ? FORMER_NO_ONE : NO_ONE;
  const documentFor = (served: TrustNeed[]): PolicyDocument => {
    const own = others.length + served.length > 0 ? statementsFor(served) : [noOne];
    const signed = own.map((statement, index) => ({ Sid: `${sidPrefix}${index}`, ...statement }));
    return { ...(base ?? { Version: POLICY_VERSION }), Statement: [...others, ...signed] };
  };

  const unmet = needs.filter((need) => !admits({ Statement: others }, need));
  const whole = documentFor(unmet);
  if (policySize(whole) <= limit) return { document: whole, refused: [] };

  const working = ownPart(current, sidPrefix);
  let served = unmet.filter((need) => admits(working, need));
  // Taking one service account out of a merged statement can make the rest longer, and a revocation must still fit.
  if (policySize(documentFor(served)) > limit) served = [];
  const refused: RenderedTrust["refused"] = [];
  const newcomers = unmet.filter((need) => !served.includes(need));
  for (const need of newcomers.toSorted((a, b) => Number(admits(working, b)) - Number(admits(working, a)))) {
    const size = policySize(documentFor([...served, need]));
    if (size <= limit) served.push(need);
    else refused.push({ need, size });
  }
  return { document: documentFor(served), refused };
}

/** Whether `a` has an Allow that `b` lacks, or lacks one of its Denies, so that it may admit someone `b` does not. */
export function admitsMore(a: PolicyDocument, b: PolicyDocument): boolean {
  const digests = (document: PolicyDocument, effect: Statement["Effect"]) =>
    statementsOf(document)
      .filter((one) => one.Effect === effect && !isLike(one, NO_ONE) && !isLike(one, FORMER_NO_ONE))
      .map((statement) => statementDigest({ ...statement, Sid: undefined }));
  const lacks = (some: string[], others: string[]) => some.some((digest) => !others.includes(digest));
  return lacks(digests(a, "Allow"), digests(b, "Allow")) || lacks(digests(b, "Deny"), digests(a, "Deny"));
}
