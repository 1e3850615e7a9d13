/** What Lanyard takes for granted and AWS does not document, where it can be tried on the throwaway roles. */

import { CreateAccessEntryCommand, UpdateAccessEntryCommand } from "@aws-sdk/client-eks";
import { UpdateAssumeRolePolicyCommand } from "@aws-sdk/client-iam";
import { MINUTE } from "@lanyard/core";
import { policyOf, type Statement } from "@lanyard/core/documents";
import { isNamed, messageOf, verdictOf } from "@lanyard/engine";
import { entryOf } from "./mapping.ts";
import { SELFTEST } from "./request.ts";
import { iamOf, type TestRole } from "./roles.ts";
import { type Check, Failure, makeRole, type Run, Skipped, waitUntil } from "./run.ts";
import { changesTo, driftHasEvents, isPowerless, REPORT } from "./steps.ts";

/** EKS is thought to keep a token's identity for seven minutes. */
const TOKEN_CACHE = 8 * MINUTE;

/** `holds` says whether it does. `otherwise` is what follows for the user if not. */
function assumption(name: string, after: string[], otherwise: string, holds: (run: Run) => Promise<unknown>): Check {
  return {
    name,
    after,
    async run(run) {
      if (await holds(run)) return "It holds.";
      throw new Failure(`It does not hold. ${otherwise}`, REPORT);
    },
  };
}

/** False if the call succeeds. Any other error is thrown, since it settles nothing. */
const isRefusedAs = (call: Promise<unknown>, ...names: string[]) =>
  call.then(
    () => false,
    (error) => isNamed(error, ...names) || Promise.reject(new Failure(`${error.name}: ${messageOf(error)}`, REPORT)),
  );

/** A change's record follows the change. */
const followedEvent = (run: Run, role: TestRole, isIt: (change: { drift: boolean; action: string }) => boolean) =>
  waitUntil(run, async () => (await changesTo(run, role)).some((one) => isIt(one) && one.by), MINUTE);

function repairFollowedEvent(run: Run, role: TestRole) {
  if (!driftHasEvents(run)) throw new Skipped("It needs access entries, on a cluster in Lanyard's own account.");
  return followedEvent(run, role, ({ drift }) => drift);
}

function spareEntry({ context, roles }: Run) {
  if (!context.cluster.hasEntries) throw new Skipped("The cluster has no access entries.");
  return entryOf(context, roles.spare.arn);
}

const trustIsRefused = ({ runtime, roles }: Run, statements: Statement[]) => {
  const input = { RoleName: roles.spare.name, PolicyDocument: JSON.stringify(policyOf(statements)) };
  return isRefusedAs(iamOf(runtime).send(new UpdateAssumeRolePolicyCommand(input)), "MalformedPolicyDocumentException");
};

const DUPLICATE_ENTRY = "a second entry for one role is ResourceInUseException";

export const ASSUMPTIONS: Check[] = [
  assumption(
    "CreateRole and TagRole events hold the tags and the caller",
    ["expiry"],
    "`status` and `history` cannot say who wrote a tag.",
    async ({ seen }) => seen.createdBy && seen.taggedBy,
  ),
  assumption("an UntagRole event names its role", ["removal"], "A removed tag's access waits for the sweep.", (run) =>
    followedEvent(run, run.roles.untagged, ({ action }) => action === "delete"),
  ),
  assumption(
    "a DeleteAccessEntry event names its cluster and role",
    ["drift repair"],
    "A deleted entry is put back only by a sweep.",
    async (run) => repairFollowedEvent(run, run.roles.expiring),
  ),
  assumption(
    "an UpdateAccessEntry event names its cluster and role",
    ["drift repair"],
    "A changed entry is put back only by a sweep.",
    async (run) => repairFollowedEvent(run, run.roles.untagged),
  ),
  assumption(
    "a token in use stops working within 8 minutes of a removal",
    ["sign-in", "removal"],
    "Revoked access lasts longer than the manual says.",
    (run) => waitUntil(run, () => isPowerless(run, run.seen.token ?? ""), TOKEN_CACHE),
  ),
  assumption(DUPLICATE_ENTRY, ["roles"], "A race for one entry shows as a failed call.", async (run) => {
    const entry = { ...spareEntry(run), kubernetesGroups: [SELFTEST] };
    const create = () => run.context.api.eks.send(new CreateAccessEntryCommand(entry));
    const unlessTooNew = (error: unknown) =>
      verdictOf(error).reason === "Propagating" ? false : Promise.reject(error);
    if (!(await waitUntil(run, () => create().then(() => true, unlessTooNew)))) await create();
    return isRefusedAs(create(), "ResourceInUseException");
  }),
  assumption(
    "an update with no groups clears an entry's groups",
    [DUPLICATE_ENTRY],
    "A role keeps its last group when that is revoked and other access stays.",
    async (run) => {
      const update = new UpdateAccessEntryCommand({ ...spareEntry(run), username: SELFTEST, kubernetesGroups: [] });
      return !(await run.context.api.eks.send(update)).accessEntry?.kubernetesGroups?.length;
    },
  ),
  assumption(
    "IAM refuses a trust policy with no statement",
    ["roles"],
    "No harm follows: Lanyard never writes one.",
    (run) => trustIsRefused(run, []),
  ),
  assumption(
    "IAM refuses a trust policy that names a deleted role's id",
    ["roles"],
    "No harm follows: such a policy can be edited after all.",
    // As a Deny, so that it would let nobody in.
    (run) =>
      trustIsRefused(run, [{ Effect: "Deny", Principal: { AWS: "AROALANYARDSELFTEST00" }, Action: "sts:AssumeRole" }]),
  ),
  assumption(
    "IAM keeps Identity Center's path for Identity Center",
    ["roles"],
    "Whoever may create roles can pass for a permission set. Do not rely on `sso:` in rules and grants.",
    (run) =>
      makeRole(run, run.roles.reserved).then(
        () => false,
        (error) => {
          if (/reserved for|protected/i.test(messageOf(error)) || isNamed(error, "InvalidInputException")) return true;
          throw new Skipped(`IAM refused for another reason, which may be your own permissions: ${messageOf(error)}`);
        },
      ),
  ),
  assumption(
    "an active cluster has an OIDC issuer at a host that Lanyard knows",
    [],
    "Lanyard's role may not make this cluster's OIDC provider, so IRSA fails here.",
    async ({ context }) => /^https:\/\/oidc[.-]eks\./.test(context.cluster.issuer ?? ""),
  ),
];
