/** Signing in: each principal's access entry or aws-auth row, and its move from one to the other. */

import type { Verdict } from "@lanyard/core";
import type { Row } from "@lanyard/core/documents";
import {
  type Backend,
  type Desired,
  type EntrySpec,
  entryFor,
  fitIdentity,
  isNodeGrant,
  rowFor,
  rowKey,
  unsupported,
} from "@lanyard/core/plan";
import { grantsHeldBy } from "@lanyard/core/policy";
import { type Grant, grantId } from "@lanyard/core/requests";
import { inParallel } from "../async.ts";
import { explain } from "../errors.ts";
import { PROPAGATION } from "../kinds/entry.ts";
import { converge, observe } from "../pass/converge.ts";
import type { Kind } from "../pass/kind.ts";
import { retryAfter } from "../pass/outcome.ts";
import { claimsOf } from "../state/records.ts";
import { bindLevels } from "./bindings.ts";
import { nodesUse } from "./nodes.ts";
import { noteDeadEntry, type Obstacle, obstacleToEntry, obstacleToRow } from "./shadowing.ts";
import type { Site } from "./site.ts";
import { claimsIn, noteOutcomes, type Want } from "./want.ts";

interface Mapping<Spec> {
  backend: Backend;
  /** Whether the cluster's authentication mode reads it. */
  works: boolean;
  /** How long a new one may take to start working. */
  delay: number;
  kind: Kind<Spec>;
  keyFor(principalArn: string): string;
  specFor(principalArn: string, grants: Grant[]): Spec;
  obstacle(site: Site, want: Want, grants: Grant[]): Promise<Obstacle>;
}

const entries = (site: Site): Mapping<EntrySpec> => ({
  backend: "entries",
  works: site.hasEntries,
  delay: PROPAGATION,
  kind: site.kinds.entry,
  keyFor: (arn) => arn,
  specFor: entryFor,
  obstacle: obstacleToEntry,
});

const rows = (site: Site): Mapping<Row> => ({
  backend: "aws-auth",
  works: site.hasAwsAuth,
  delay: 0,
  kind: site.kinds.row,
  keyFor: rowKey,
  specFor: rowFor,
  obstacle: obstacleToRow,
});

function desireOf<Spec>(mapping: Mapping<Spec>, want: Want, grants: Grant[], waiting?: Verdict): Desired<Spec>[] {
  const { arn } = want.principal;
  return grants.length > 0 ? [want.desire(mapping.keyFor(arn), mapping.specFor(arn, grants), grants, waiting)] : [];
}

/** What is still granted of what Lanyard has put on this backend. */
function heldOn<Spec>({ kind }: Mapping<Spec>, want: Want): Grant[] {
  const held = new Set(grantsHeldBy(want.principal, claimsOf(want.claims, kind.name)).map(grantId));
  return want.grants.filter((grant) => held.has(grantId(grant)));
}

const carriesNodes = async (site: Site, want: Want, held: Grant[]) =>
  held.some(isNodeGrant) && nodesUse(site, want.subject);

async function desireOn<Spec>(site: Site, mapping: Mapping<Spec>, want: Want): Promise<Desired<Spec>[]> {
  const { fitting: grants, refused } = fitIdentity(
    want.grants,
    grantsHeldBy(want.principal, want.claims),
    mapping.backend,
  );
  for (const [grant, verdict] of refused) want.block([grant], verdict);
  if (grants.length === 0) return [];
  try {
    const obstacle = await mapping.obstacle(site, want, grants);
    if (obstacle && obstacle !== "served") want.block(grants, obstacle);
    // Lanyard's mapping gives way to someone else's, but never at the cost of running nodes.
    const givesWay = obstacle && !(await carriesNodes(site, want, heldOn(mapping, want)));
    return givesWay ? [] : desireOf(mapping, want, grants);
  } catch (error) {
    // Not knowing stops a new mapping, and changes nothing about one that is there.
    const problem = explain(error);
    const found = site.enforce && (await observe(mapping.kind, mapping.keyFor(want.principal.arn)));
    const isThere = found && found.state === "present" && found.mark?.principalId === want.principal.id;
    if (!found || isThere) return desireOf(mapping, want, grants);
    retryAfter(site.pass, want.subject, problem);
    return desireOf(mapping, want, grants, problem);
  }
}

/** When the principal's mapping can be relied on, if it is too new for that now. */
function worksFrom<Spec>({ pass }: Site, { kind, keyFor, delay }: Mapping<Spec>, want: Want): number | undefined {
  const key = keyFor(want.principal.arn);
  const claim = pass.latest(kind.name, key) ?? claimsOf(want.claims, kind.name).find((one) => one.key === key);
  const time = (claim?.since ?? 0) + delay;
  return time > pass.now ? time : undefined;
}

/** Until the chosen backend serves what the other did, the other's mapping keeps it. */
async function bridge<A, B>(site: Site, chosen: Mapping<A>, other: Mapping<B>, want: Want): Promise<Desired<B>[]> {
  const held = other.works ? heldOn(other, want) : [];
  if (held.length === 0) return [];
  const settles = worksFrom(site, chosen, want);
  site.pass.alarm(want.subject, settles);
  const states = held.flatMap((grant) => want.obstacles.get(grantId(grant))?.verdict ?? []);
  // A binding cannot be made in a missing namespace, but there is nothing there to lose either.
  const waits = states.some(({ state, reason }) => state === "pending" && reason !== "NamespaceMissing");
  const stays = settles !== undefined || waits || (states.length > 0 && (await carriesNodes(site, want, held)));
  return stays ? desireOf(other, want, held) : [];
}

async function provideOn<A, B>(site: Site, wants: Want[], chosen: Mapping<A>, other: Mapping<B>) {
  const { pass, enforce } = site;
  const desired = (await inParallel(wants, (want) => desireOn(site, chosen, want))).flat();
  if (chosen.backend === "aws-auth") await bindLevels(site, wants, desired);
  const outcomes = await converge(pass, chosen.kind, { desired, claims: claimsIn(wants, chosen.kind), enforce });
  for (const want of wants) noteDeadEntry(site, want);
  noteOutcomes(wants, outcomes);

  const bridges = (await inParallel(wants, (want) => bridge(site, chosen, other, want))).flat();
  await converge(pass, other.kind, { desired: bridges, claims: claimsIn(wants, other.kind), enforce });
}

/** A principal stays where it is if a move would cost it something that only that backend can express. */
async function provideBy<A, B>(site: Site, wants: Want[], chosen: Mapping<A>, other: Mapping<B>) {
  const stays = (want: Want) => other.works && heldOn(other, want).some((grant) => unsupported(grant, chosen.backend));
  const [staying, moving] = [wants.filter(stays), wants.filter((want) => !stays(want))];
  await provideOn(site, moving, chosen, other);
  if (staying.length > 0) await provideOn(site, staying, other, chosen);
}

export function provideAccess(site: Site, wants: Want[]): Promise<void> {
  return site.backend === "entries"
    ? provideBy(site, wants, entries(site), rows(site))
    : provideBy(site, wants, rows(site), entries(site));
}
