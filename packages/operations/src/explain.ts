/** Why a principal has access or not: what the table says, checked against its tags and the cluster as they are now. */

import { formatDuration, granted, type PrincipalRef, pending, refersTo, UserError } from "@lanyard/core";
import { type Config, formatOrigin, originOf } from "@lanyard/core/config";
import { isElevationStatus } from "@lanyard/core/elevation";
import { rulesFor, standingGrantsOn } from "@lanyard/core/policy";
import { type Finding, formatSource, formatWord, type Status, statusesWithoutCluster } from "@lanyard/core/requests";
import {
  createPass,
  inParallel,
  knownClusters,
  openActiveCluster,
  type Runtime,
  readJobRecords,
  roleScopeOf,
  statusId,
  verdictOf,
} from "@lanyard/engine";
import { type Access, listAccess, OWN_ACCESS } from "./access.ts";
import { type Connection, RUNTIME } from "./connection.ts";
import { chooseTagHolder, evaluateRequests } from "./requests.ts";
import {
  accountsToSearch,
  type FoundPrincipal,
  lookUpPrincipals,
  noneExist,
  resolveCluster,
  unknownPrincipalError,
} from "./resolve.ts";

export interface ExpandedRule {
  section: "allow" | "grants";
  /** Such as `line 12 (team: payments)`. */
  origin?: string;
  words: { kind: string; word: string }[];
}

export interface Explanation {
  cluster: string;
  requests: Status[];
  /** Access that no request stands behind: what someone else gave it, or Lanyard's own way in. */
  others: Access[];
  /** What the allow rules would let it ask for. */
  mayAsk: { kind: string; word: string; maxDuration?: string }[];
  /** The rules about it that `each` made, which are nowhere in the file as such. */
  rules?: ExpandedRule[];
  findings: Finding[];
  notes: string[];
}

const UNSEEN = pending("Planned", "The rules allow it, and Lanyard has not acted on it yet.");

function emptyExplanation(cluster: string): Explanation {
  return { cluster, requests: [], others: [], mayAsk: [], findings: [], notes: [] };
}

const distinct = <T>(items: T[]): T[] => [...new Map(items.map((one) => [JSON.stringify(one), one])).values()];

const describeExpanded = (section: ExpandedRule["section"], rules: Config["allow" | "grants"][number][]) =>
  rules
    .filter((rule) => originOf(rule)?.values)
    .map((rule): ExpandedRule => {
      const words = rule.words.map((word) => ({ kind: word.kind, word: formatWord(word) }));
      return { section, origin: formatOrigin(rule), words };
    });

const ENDING = granted("RemovalPending", "Nothing asks for it now, and Lanyard has not removed it yet.");

/** `withWorkloads` also looks for workloads that others set up, which costs a read of all of them. */
async function explainOnCluster(runtime: Runtime, members: FoundPrincipal[], cluster: string, withWorkloads: boolean) {
  const context = await openActiveCluster(createPass(runtime, cluster));
  const result = emptyExplanation(cluster);
  const expanded: ExpandedRule[] = [];

  for (const [principalKey, lookup] of members) {
    const { statuses, findings } = await context.pass.records.of(principalKey);
    const principal = typeof lookup === "object" ? lookup : undefined;
    const answers = await evaluateRequests(context, principalKey, lookup);
    const current = new Map<string, Status>();
    for (const [key, status] of statuses) {
      if (isElevationStatus(status)) current.set(key, status);
      else if (status.state === "granted")
        current.set(key, status.reason === "InPlace" ? { ...status, ...ENDING } : status);
    }
    for (const { id, kind, word, source, until, verdict, grant } of answers) {
      const key = statusId(id);
      const recorded = statuses.get(key);
      const stands =
        recorded &&
        recorded.until === until &&
        (grant ? !["denied", "expired"].includes(recorded.state) : recorded.reason === verdict.reason);
      const asked = { cluster, principal: principal?.arn ?? principalKey, kind, word, until, since: context.pass.now };
      if (stands) current.set(key, recorded);
      else if (grant || !current.has(key))
        current.set(key, { ...asked, source: formatSource(source), ...(grant ? UNSEEN : verdict) });
    }
    result.requests.push(...current.values());
    const ofRole = await readJobRecords(runtime, roleScopeOf(runtime, principalKey), principalKey);
    result.findings.push(...findings, ...(answers.length > 0 ? ofRole.findings : []));

    const rules = principal ? rulesFor(runtime.config, principal, context.cluster) : [];
    const grants = standingGrantsOn(runtime.config, context.cluster).filter(
      (grant) => principal && refersTo(grant.principal, principal, context.cluster.account),
    );
    expanded.push(...describeExpanded("allow", rules), ...describeExpanded("grants", grants));
    for (const { words, maxDuration: limit } of rules) {
      const maxDuration = limit === undefined ? undefined : formatDuration(limit);
      result.mayAsk.push(...words.map((word) => ({ kind: word.kind, word: formatWord(word), maxDuration })));
    }
  }

  const { access, unread } = await listAccess(context, {
    principalKeys: members.map(([principalKey]) => principalKey),
    workloads: withWorkloads,
  });
  return {
    ...result,
    mayAsk: distinct(result.mayAsk),
    rules: expanded.length > 0 ? distinct(expanded) : undefined,
    others: access.filter(({ owner, source }) => owner === "other" || source === OWN_ACCESS),
    notes: unread,
  };
}

/** With no cluster, for every known one on which it has or asks for something, and for its tags that reach none. */
export async function explainAccess({ [RUNTIME]: runtime }: Connection, ref: PrincipalRef, where?: string) {
  const cluster = where && (await resolveCluster(runtime, where));
  const fleet = await knownClusters(runtime);
  const accounts = accountsToSearch(runtime, ref, cluster);
  const members = await lookUpPrincipals(runtime, ref, ...accounts);
  const { principal } = chooseTagHolder(ref, members);
  const stray = principal ? statusesWithoutCluster(principal, fleet, runtime.now(), runtime.now()) : [];
  const unplaced = [...new Set(stray.map((status) => status.cluster))]
    .filter((target) => !cluster || target === "")
    .map((target) => ({ ...emptyExplanation(target), requests: stray.filter((status) => status.cluster === target) }));

  const explained = cluster
    ? [await explainOnCluster(runtime, members, cluster, true)]
    : await inParallel(
        fleet.filter(({ ready }) => ready),
        ({ arn }) =>
          explainOnCluster(runtime, members, arn, false).catch((error) => {
            if (error instanceof UserError) return emptyExplanation(arn);
            return { ...emptyExplanation(arn), notes: [`It could not be read: ${verdictOf(error).message}`] };
          }),
      );
  const isFound = ({ requests, others }: Explanation) => requests.length + others.length > 0;
  // A standing grant or a row can name a role that does not exist; with neither, the name is more likely misspelt.
  if (noneExist(members) && !explained.some(isFound)) throw await unknownPrincipalError(runtime, ref, accounts[0]);
  return [...explained.filter((one) => cluster || isFound(one) || one.notes.length > 0), ...unplaced];
}
