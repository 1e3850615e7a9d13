/**
 * Takes a role, user or group from one set of policies to another. The old and the new policies together allow all that
 * both sets do and nothing that neither does, so the way leads through that: add, then take away.
 */

import type { Tag } from "@aws-sdk/client-iam";
import type { HolderSpec } from "@lanyard/core/config";
import {
  decodePolicy,
  type PolicyDocument,
  type Statement,
  samePolicy,
  statementDigest,
  statementsOf,
} from "@lanyard/core/documents";
import { tryAll } from "../../async.ts";
import { isNamed, unlessMissing } from "../../errors.ts";
import { type AccountIam, nameInArn } from "./account-iam.ts";
import { missingFrom } from "./kind.ts";

type Call = Promise<unknown>;

export interface Holder {
  attach(PolicyArn: string): Call;
  detach(PolicyArn: string): Call;
  put(PolicyName: string, PolicyDocument: string): Call;
  drop(PolicyName: string): Call;
  bound?(PermissionsBoundary: string | undefined): Call;
  tag?(Tags: Tag[]): Call;
  untag?(TagKeys: string[]): Call;
}

/** Whether the managed policy with this ARN has a Deny. */
export type Denies = (arn: string) => boolean;

interface Step {
  /** It adds or takes away a Deny. */
  denies: boolean;
  run(): Promise<unknown>;
}

const hasDeny = (document?: PolicyDocument) => statementsOf(document).some(({ Effect }) => Effect === "Deny");

/** AWS's own policies are not read, and go by their names. */
export const deniesIn =
  ({ pass, policies }: AccountIam): Denies =>
  (arn) => {
    const name = nameInArn(arn);
    if (arn.includes(":iam::aws:")) return /Deny|Quarantine/.test(name);
    const current = policies.get(name.toLowerCase())?.PolicyVersionList?.find((one) => one.IsDefaultVersion)?.Document;
    const declared = pass.runtime.config.iam?.policies.find((one) => one.name === name)?.document;
    return hasDeny(declared) || (current !== undefined && hasDeny(decodePolicy(current)));
  };

/** The statements of `a` that `b` lacks, without their Sids, which must be unique. */
export function statementsBeyond(a?: PolicyDocument, b?: PolicyDocument) {
  const unnamed = (document?: PolicyDocument) => statementsOf(document).map(({ Sid, ...statement }) => statement);
  const known = new Set(unnamed(b).map(statementDigest));
  return unnamed(a).filter((statement) => !known.has(statementDigest(statement)));
}

function stepsBetween(holder: Holder, before: HolderSpec, after: HolderSpec, denies: Denies) {
  const [olds, news] = [new Map(Object.entries(before.inlinePolicies)), new Map(Object.entries(after.inlinePolicies))];
  const put = (name: string, document: PolicyDocument) => () => holder.put(name, JSON.stringify(document));
  const additions: Step[] = missingFrom(after.policies, before.policies).map((arn) => ({
    denies: denies(arn),
    run: () => holder.attach(arn),
  }));
  const removals: Step[] = missingFrom(before.policies, after.policies).map((arn) => ({
    denies: denies(arn),
    run: () => unlessMissing(holder.detach(arn)),
  }));
  for (const [name, old] of olds) {
    if (!news.has(name)) removals.push({ denies: hasDeny(old), run: () => unlessMissing(holder.drop(name)) });
  }

  const changed = [...news].filter(([name, next]) => !samePolicy(olds.get(name) ?? { Statement: [] }, next));
  const isOneWrite = changed.length + additions.length + removals.length === 1;
  for (const [name, next] of changed) {
    const [gained, lost] = [statementsBeyond(next, olds.get(name)), statementsBeyond(olds.get(name), next)];
    const [adding, removing] = [gained, lost].map((Statement) => hasDeny({ Statement }));
    if (lost.length === 0 || (isOneWrite && before.boundary === after.boundary)) {
      additions.push({ denies: Boolean(adding), run: put(name, next) });
      continue;
    }
    // It goes by way of both its old and its new statements or, where that cannot be, of those that they share.
    const shared = statementsBeyond(next, { Statement: gained });
    let isHalfway = gained.length === 0;
    const byWayOf = (Statement: Statement[]) => async () => {
      if (isHalfway) return put(name, next)();
      await (Statement.length > 0 ? put(name, { ...next, Statement })() : holder.drop(name));
      isHalfway = true;
    };
    if (!isHalfway) additions.push({ denies: Boolean(adding), run: byWayOf([...statementsOf(next), ...lost]) });
    removals.push({ denies: Boolean(removing), run: byWayOf(shared) });
  }
  return { additions, removals };
}

const isOverQuota = (error: unknown) => isNamed(error, "LimitExceededException");

const swapsBoundary = (before: HolderSpec, after: HolderSpec) =>
  Boolean(before.boundary && after.boundary && before.boundary !== after.boundary);

const runAll = (steps: Step[]) => tryAll(steps.map(({ run }) => run));
const only = (steps: Step[], denies: boolean) => steps.filter((step) => step.denies === denies);

/** An Allow is taken away whatever else fails, so that a grant which IAM refuses holds up no revocation. */
export async function syncPermissions(holder: Holder, before: HolderSpec, after: HolderSpec, denies: Denies) {
  const { additions, removals } = stepsBetween(holder, before, after, denies);
  const setBoundary = async () => before.boundary !== after.boundary && holder.bound?.(after.boundary);
  const swaps = swapsBoundary(before, after);
  const [newDenies, newAllows] = [only(additions, true), only(additions, false)];
  const refused: unknown[] = [];
  /** Gives those that must wait for a removal to make room. */
  async function addWhatFits(steps: Step[]) {
    const waiting: Step[] = [];
    const add = (step: Step) =>
      step.run().catch((error) => (isOverQuota(error) ? waiting.push(step) : refused.push(error)));
    for (const step of steps) await add(step);
    return waiting;
  }

  // Nothing is allowed without the boundary and the Denies that are meant to limit it.
  if (!before.boundary) await setBoundary().catch((error) => refused.push(error));
  const waitingDenies = refused.length > 0 ? [] : await addWhatFits(newDenies);
  const isLimited = refused.length === 0;
  // Old policies under a new boundary, or new ones under the old, could allow what neither pair does.
  const allowsNow = isLimited && waitingDenies.length === 0 && !swaps;
  const waitingAllows = allowsNow ? await addWhatFits(newAllows) : newAllows;
  await runAll(only(removals, false));
  if (!isLimited) throw refused[0];

  if (swaps) await setBoundary();
  await runAll(waitingDenies).catch(async (error) => {
    if (!isOverQuota(error)) throw error;
    // The room is taken by Denies that are to go.
    await runAll(only(removals, true));
    await runAll(waitingDenies);
  });
  await runAll(only(removals, true));
  if (!after.boundary) await setBoundary();
  await runAll(waitingAllows);
  if (refused.length > 0) throw refused[0];
}
