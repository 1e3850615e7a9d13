import { partitionOf } from "../arn.ts";
import type { ClusterSettings, Config } from "../config/types.ts";
import type { Principal, WordKind } from "../model.ts";
import { type Claim, isLive } from "../plan/resource.ts";
import { parsePrincipalKey } from "../principal-key.ts";
import { granted, invalid, pending, type Verdict } from "../reasons.ts";
import { type ClusterRequests, type Request, requestedGrants } from "../requests/cluster-requests.ts";
import { distinctGrants, formatSource, type Grant, grantId, hasExpired, type Source } from "../requests/grant.ts";
import { readPrincipalTags } from "../requests/tags/parse.ts";
import { formatWord } from "../requests/words.ts";
import { applyRules, type RuleInput } from "./apply-rules.ts";
import { type TimeLimitRecord, TimeLimits } from "./time-limits.ts";

/** What IAM said of a subject. `unenrolled`: its account cannot be asked. */
export type Lookup = Principal | "missing" | "unenrolled";

/** The ruling on one word, before anything is written. */
export interface Answer {
  id: string;
  source: Source;
  kind: WordKind;
  word: string;
  /** The tag's value as typed. */
  text?: string;
  until?: number;
  verdict: Verdict;
  grant?: Grant;
}

export interface Decision {
  /** For one that is missing or unenrolled, as the requests or claims name it. */
  principal: Principal;
  answers: Answer[];
  /** Held until now, and ended by a change of configuration or selector rather than by its owner or by time. */
  endedByConfig: Grant[];
  timeLimits: TimeLimits;
}

export interface DecisionInput {
  config: Config;
  settings: ClusterSettings | undefined;
  asks: ClusterRequests;
  subject: string;
  lookup: Lookup;
  claims: Claim[];
  memory?: TimeLimitRecord;
  now: number;
}

const IN_PLACE = granted("InPlace", "Every part is in place.");

export const grantsOf = ({ answers }: Decision): Grant[] => answers.flatMap(({ grant }) => grant ?? []);

function answerFor(grant: Grant, verdict: Verdict): Answer {
  const { source, word, until } = grant;
  const answer = { id: grantId(grant), source, kind: word.kind, word: formatWord(word), until, verdict };
  return verdict.state === "granted" ? { ...answer, grant } : answer;
}

/** Answers every word of an ask alike, unless it cannot be read. */
export function answerAll(ask: Request, verdict: Verdict): Answer[] {
  const { source, kind, text, value } = ask;
  if ("words" in value) return requestedGrants(ask).map((request) => ({ ...answerFor(request, verdict), text }));
  return [
    {
      id: formatSource(source),
      source,
      kind,
      word: text ?? "",
      text,
      verdict: invalid("UnreadableTag", value.problem),
    },
  ];
}

/** Keeps a grant that would otherwise end. */
export function keepGrant(decision: Decision, grant: Grant, verdict: Verdict): void {
  const kept = answerFor(grant, verdict);
  decision.answers = [...decision.answers.filter(({ id }) => id !== kept.id), kept];
}

/** What the claims say this principal holds. An earlier principal of the same name passes nothing on. */
export function grantsHeldBy(lookup: Lookup, claims: Claim[]): Grant[] {
  if (lookup === "missing") return [];
  const own = claims.filter((claim) => isLive(claim) && (lookup === "unenrolled" || claim.principal?.id === lookup.id));
  return distinctGrants(own.flatMap((claim) => claim.grants));
}

/** Rules on everything that is asked for one subject on one cluster. */
export function decide(input: DecisionInput): Decision {
  const { config, settings, asks, subject, lookup, now } = input;
  const principal = typeof lookup === "string" ? asNamed(input) : lookup;
  const timeLimits = new TimeLimits(input.memory, now);
  const ruleInput = { config, settings, cluster: asks.cluster, principal, timeLimits, now };
  const held = grantsHeldBy(lookup, input.claims).filter((grant) => !hasExpired(grant, now));

  const own = lookup === "missing" ? [] : asks.for(principal);
  const misnamed = asks.naming(subject).filter((ask) => !own.includes(ask));
  const notFound = pending("PrincipalNotFound", `IAM has no ${principal.type} of this name and path.`);
  const answers = onePerWord([
    ...misnamed.flatMap((ask) => answerAll(ask, notFound)),
    ...own.flatMap((ask) => ruleOn(ask, held, ruleInput)),
  ]);

  const settled = new Set(
    answers.flatMap(({ id, grant, verdict }) => (grant || verdict.state === "expired" ? id : [])),
  );
  const lost = held.filter((grant) => !settled.has(grantId(grant)));
  const endedByConfig =
    lookup === "unenrolled" ? lost : lost.filter((grant) => stillAsked(grant, own, principal, asks));
  return { principal, answers, endedByConfig, timeLimits };
}

// IAM treats keys that differ by case as one tag.
const sameSource = (a: Source, b: Source) =>
  a.type === b.type && (a.type === "tag" ? a.key.toLowerCase() === b.key.toLowerCase() : a.key === b.key);

function ruleOn(ask: Request, held: Grant[], ruleInput: RuleInput): Answer[] {
  const earlier = held.filter(({ source }) => sameSource(source, ask.source));
  const keeping = (grant: Grant, verdict: Verdict): Answer[] => {
    const ruling = applyRules({ ...grant, preapproved: false }, ruleInput);
    return "grant" in ruling ? [answerFor(ruling.grant, verdict)] : [];
  };
  if ("problem" in ask.value) {
    const kept = granted("KeptWhileInvalid", "The tag cannot be read now, so it keeps what it last granted.");
    return [...answerAll(ask, kept), ...earlier.flatMap((grant) => keeping(grant, kept))];
  }
  return requestedGrants(ask).map((request) => {
    const ruling = applyRules(request, ruleInput);
    if ("grant" in ruling) return { ...answerFor(ruling.grant, IN_PLACE), text: ask.text };
    // Asking for more time must not cost the time already given.
    const running =
      ruling.refusal.reason === "Cooldown" && earlier.find((grant) => grantId(grant) === grantId(request));
    const [kept] = running ? keeping(running, granted("KeptUntilWindowEnds", ruling.refusal.message)) : [];
    return { ...(kept ?? answerFor(request, ruling.refusal)), text: ask.text };
  });
}

/** The file may ask for one word twice; the grant that lasts longest stands. */
function onePerWord(answers: Answer[]): Answer[] {
  const lasts = ({ grant }: Answer) => (grant ? (grant.until ?? Number.MAX_SAFE_INTEGER) : 0);
  const best = new Map<string, Answer>();
  for (const answer of answers) {
    const rival = best.get(answer.id);
    if (!rival || lasts(answer) > lasts(rival)) best.set(answer.id, answer);
  }
  return [...best.values()];
}

function stillAsked(
  { source, word, until }: Grant,
  own: Request[],
  principal: Principal,
  asks: ClusterRequests,
): boolean {
  if (source.via && !asks.means(source.via, principal)) return false;
  if (source.type === "file") return true;
  // A principal's tag is looked up directly, since its selector may be what no longer holds.
  const value =
    source.type === "tag"
      ? readPrincipalTags(principal.tags).find(({ key }) => sameSource({ type: "tag", key }, source))?.asks
      : own.find((ask) => sameSource(ask.source, source))?.value;
  if (!value) return false;
  return "problem" in value || (value.until === until && value.words.map(formatWord).includes(formatWord(word)));
}

function asNamed({ subject, asks, claims }: DecisionInput): Principal {
  const known = parsePrincipalKey(subject);
  if (!known) throw new Error(`${subject} is not a principal`);
  // IAM cannot settle the path, and a tag must not redirect what the file grants.
  const sources = asks.naming(subject).map(({ source }) => source);
  const inFile = sources.filter(({ type }) => type === "file");
  const refs = (inFile.length > 0 ? inFile : sources).flatMap(({ via }) => via ?? []);
  const { name, path = "/" } = refs.find((ref) => ref.path) ?? refs[0] ?? { ...known, path: "/" };
  const claimed = refs.length === 0 ? claims.find((claim) => claim.principal)?.principal?.arn : undefined;
  const arn = claimed ?? `arn:${partitionOf(asks.cluster.region)}:iam::${known.account}:${known.type}${path}${name}`;
  return { ...known, name, path, arn, tags: {}, groups: [] };
}
