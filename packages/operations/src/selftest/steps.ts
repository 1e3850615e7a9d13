/** The life of a request, from the tag to the end of its access. Each step asks EKS or Kubernetes, and not only Lanyard. */

import { UpdateAccessEntryCommand } from "@aws-sdk/client-eks";
import { TagRoleCommand, UntagRoleCommand } from "@aws-sdk/client-iam";
import { SECOND, sameData } from "@lanyard/core";
import { formatTagValue, formatWord } from "@lanyard/core/requests";
import {
  accountScope,
  historyOf,
  indexedPrincipal,
  inParallel,
  jobsDueBy,
  messageOf,
  SETTLE_TIME,
  tagList,
  verdictOf,
} from "@lanyard/engine";
import { findCause, type Trigger } from "./causes.ts";
import { deleteEntry, deleteRow, entryOf, mappingNoun, readMapping } from "./mapping.ts";
import { namespaceOf, SELFTEST } from "./request.ts";
import { iamOf, type TestRole } from "./roles.ts";
import { type Check, Failure, keyOf, makeRole, type Run, Skipped, statusOf, waitUntil } from "./run.ts";
import { mayListPods, tokenFor } from "./sign-in.ts";

const MAY_ASSUME = "You need sts:AssumeRole on the throwaway roles.";
const SEE_AUTHENTICATOR = "Turn on the cluster's authenticator log, which says why.";
export const REPORT = "Please report this, with the output of `lanyard selftest --json`.";

const both = ({ roles }: Run) => [roles.expiring, roles.untagged];

/** A tag holds whole seconds. */
const timeIn = ({ runtime }: Run, duration: number) => Math.floor((runtime.now() + duration) / SECOND) * SECOND;

const requestTag = ({ tagKey, request }: Run, until: number) => ({ [tagKey]: formatTagValue([request.word], until) });

const tagRole = (run: Run, { name }: TestRole, until: number) =>
  iamOf(run.runtime).send(new TagRoleCommand({ RoleName: name, Tags: tagList(requestTag(run, until)) }));

interface Expectation {
  roles: TestRole[];
  trigger: Trigger;
  /** What is wrong if the time runs out. */
  symptom: string;
}

async function expectOfEach(
  run: Run,
  { roles, trigger, symptom }: Expectation,
  holds: (role: TestRole) => Promise<unknown>,
) {
  if (await waitUntil(run, async () => (await inParallel(roles, holds)).every(Boolean))) return;
  throw await findCause(run, symptom, roles, trigger);
}

/** Lanyard reads a role again some time after each IAM event. That would hide the loss of the next event. */
async function waitForSecondRead(run: Run, roles: TestRole[]) {
  const { runtime } = run;
  const account = accountScope(runtime, runtime.account);
  await expectOfEach(run, { roles, trigger: "time", symptom: "Lanyard did not read the roles again" }, async (role) =>
    (await jobsDueBy(runtime, runtime.now() + 2 * SETTLE_TIME)).every(
      ({ scope, name, dueAt }) => name !== keyOf(role) || (scope !== account && dueAt > runtime.now()),
    ),
  );
}

/** The changes that Lanyard has recorded for a role. `by` is set where an event led to one. */
export async function changesTo({ runtime, context, startedAt }: Run, role: TestRole) {
  // The functions' clock may be behind this machine's.
  const entries = await historyOf(runtime, context.cluster.arn, startedAt - SETTLE_TIME);
  return entries.flatMap((entry) =>
    entry.type === "change" && entry.change.principal === role.arn ? entry.change : [],
  );
}

/** EKS has no events for aws-auth, and Lanyard ignores those of its own role, by which other accounts are reached. */
export const driftHasEvents = ({ runtime, context: { cluster } }: Run): boolean =>
  cluster.backend === "entries" && cluster.account === runtime.account;

/** mapAccounts lets in every role of an account, so where there are rights to ask about, losing those is enough. */
export async function isPowerless({ context, request }: Run, token: string): Promise<boolean> {
  const namespace = namespaceOf(request);
  const allowed = await mayListPods(context, token, namespace);
  return namespace ? !allowed : allowed === undefined;
}

async function waitForNoAccess(run: Run, role: TestRole, trigger: Trigger) {
  const { context } = run;
  const symptom = `The ${mappingNoun(context)} was not removed`;
  await expectOfEach(run, { roles: [role], trigger, symptom }, async () => !(await readMapping(context, role.arn)));
  if (!run.passed.has("sign-in")) return `the ${mappingNoun(context)} is gone`;
  if (await waitUntil(run, async () => isPowerless(run, await tokenFor(context, role))))
    return `the ${mappingNoun(context)} is gone, and the cluster refuses the role`;
  throw new Failure(
    `The ${mappingNoun(context)} is gone, and the cluster still lets the role in.`,
    "Look for mapAccounts in aws-auth, and for bindings to system:authenticated.",
  );
}

const roles: Check = {
  name: "roles",
  async run(run) {
    const until = timeIn(run, run.request.lifetime);
    await makeRole(run, run.roles.spare);
    await makeRole(run, run.roles.expiring);
    await makeRole(run, run.roles.untagged, requestTag(run, until));
    await tagRole(run, run.roles.expiring, until);
    return "IAM made the roles, and two of them have the tag.";
  },
};

const event: Check = {
  name: "event",
  after: ["roles"],
  async run(run) {
    const symptom = "Lanyard did not hear of the tags";
    await expectOfEach(run, { roles: both(run), trigger: "iam", symptom }, async (role) => {
      // A sweep finds the tags too, and must not pass for an event.
      const indexed = await indexedPrincipal(run.runtime, keyOf(role));
      return (indexed?.principal?.tags[run.tagKey] && !indexed.swept) || (await statusOf(run, role))?.requestedBy;
    });
    return "IAM's events reached Lanyard.";
  },
};

const grant: Check = {
  name: "grant",
  after: ["event"],
  async run(run) {
    const noun = mappingNoun(run.context);
    const symptom = `No ${noun} was made`;
    await expectOfEach(run, { roles: both(run), trigger: "iam", symptom }, async (role) => {
      const status = await statusOf(run, role);
      return status?.state === "granted" && readMapping(run.context, role.arn);
    });
    run.seen.createdBy = (await statusOf(run, run.roles.untagged))?.requestedBy;
    return `Each role has an ${noun} for ${formatWord(run.request.word)}.`;
  },
};

const signIn: Check = {
  name: "sign-in",
  after: ["grant"],
  async run(run) {
    const { context, request } = run;
    if (!context.cluster.hasKubernetes) throw new Skipped("kubernetesApi is false for this cluster.");
    const namespace = namespaceOf(request);
    let obstacle: Failure | undefined;
    async function attempt(role: TestRole): Promise<Failure | undefined> {
      // A new role takes some seconds to be assumable.
      const token = await tokenFor(context, role).catch((error) => new Failure(messageOf(error), MAY_ASSUME));
      if (token instanceof Failure) return token;
      const allowed = await mayListPods(context, token, namespace);
      if (allowed === undefined) return new Failure("The cluster does not let the role sign in.", SEE_AUTHENTICATOR);
      if (namespace && !allowed)
        return new Failure(`The role signs in, and may not list pods in ${namespace}.`, REPORT);
      if (role === run.roles.untagged) run.seen.token = token;
    }
    const isIn = await waitUntil(run, async () => {
      obstacle = (await inParallel(both(run), attempt)).find(Boolean);
      return !obstacle;
    }).catch((error) => {
      if (verdictOf(error).reason !== "KubernetesUnreachable") throw error;
      throw new Failure(messageOf(error), "Run this from a network that reaches the cluster's endpoint.");
    });
    if (!isIn) throw obstacle;
    if (!namespace) return "Each role signs in.";
    if (await mayListPods(context, await tokenFor(context, run.roles.expiring)))
      throw new Failure("The role may list pods in every namespace.", "Look for bindings to system:authenticated.");
    return `Each role signs in, and may list pods in ${namespace} and not everywhere.`;
  },
};

/** Neither change gives anything. */
async function changeByHand({ context, roles: { expiring, untagged } }: Run) {
  if (context.cluster.backend === "aws-auth") {
    for (const { arn } of [expiring, untagged]) await deleteRow(context, arn);
    return;
  }
  await deleteEntry(context, expiring.arn);
  const update = { ...entryOf(context, untagged.arn), username: SELFTEST, kubernetesGroups: [] };
  await context.api.eks.send(new UpdateAccessEntryCommand(update));
}

const driftRepair: Check = {
  name: "drift repair",
  after: ["grant"],
  async run(run) {
    const { context, runtime } = run;
    const hasEvents = driftHasEvents(run);
    await waitForSecondRead(run, both(run));
    const before = new Map(
      await inParallel(both(run), async (role) => [role, await readMapping(context, role.arn)] as const),
    );
    const since = runtime.now();
    await changeByHand(run);
    if (!hasEvents) for (const role of both(run)) await tagRole(run, role, (await statusOf(run, role))?.until ?? since);

    const symptom = `The ${mappingNoun(context)} that was changed by hand was not put back`;
    await expectOfEach(run, { roles: both(run), trigger: hasEvents ? "eks" : "iam", symptom }, async (role) => {
      // EKS may still show what was there before the change.
      const isRepaired = (await changesTo(run, role)).some(({ drift }) => drift);
      return isRepaired && sameData(await readMapping(context, role.arn), before.get(role));
    });
    const how = hasEvents ? "" : " Such a change has no event, so the roles were tagged again to have Lanyard look.";
    return { message: `Lanyard undid a change to each ${mappingNoun(context)}.${how}`, since };
  },
};

const expiry: Check = {
  name: "expiry",
  after: ["grant"],
  async run(run) {
    const role = run.roles.expiring;
    // Far enough ahead for Lanyard to learn of the end before it comes, so that its timer ends the access.
    const delay = (run.passed.get("event") ?? 0) + (run.passed.get("grant") ?? 0);
    const until = timeIn(run, Math.min(2 * delay + 10 * SECOND, run.request.lifetime));
    await tagRole(run, role, until);
    const symptom = "Lanyard did not hear of the tag's new end";
    await expectOfEach(run, { roles: [role], trigger: "iam", symptom }, async () => {
      return (await statusOf(run, role))?.until === until;
    });
    await waitUntil(run, async () => run.runtime.now() >= until, Infinity);
    // The first TagRole cannot show this: CreateRole's event may have led to the grant before it arrived.
    run.seen.taggedBy = (await statusOf(run, role))?.requestedBy;
    return { message: `The tag's end has passed, ${await waitForNoAccess(run, role, "time")}.`, since: until };
  },
};

const removal: Check = {
  name: "removal",
  after: ["grant"],
  async run(run) {
    const role = run.roles.untagged;
    await waitForSecondRead(run, [role]).catch((error) => {
      // The steps before have reported that, and removal does not depend on it.
      if (!(error instanceof Failure)) throw error;
    });
    if (!(await readMapping(run.context, role.arn))) throw new Skipped("The role's access had ended already.");
    const since = run.runtime.now();
    await iamOf(run.runtime).send(new UntagRoleCommand({ RoleName: role.name, TagKeys: [run.tagKey] }));
    return { message: `The tag is removed, ${await waitForNoAccess(run, role, "iam")}.`, since };
  },
};

export const STEPS: Check[] = [roles, event, grant, signIn, driftRepair, expiry, removal];
