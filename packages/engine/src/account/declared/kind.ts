import { conflict, pending, principalKeyOf } from "@lanyard/core";
import { immovable, type Placed, sameDeclared } from "@lanyard/core/config";
import type { Claim, Mark, Write } from "@lanyard/core/plan";
import { readPrincipal } from "../../aws/iam.ts";
import { eachStep, type Kind } from "../../converge/kind.ts";
import { Blocked, unlessMissing, verdictOf } from "../../errors.ts";
import type { CreationRecord } from "../../state/declared.ts";
import type { AccountIam } from "./account-iam.ts";

/** A kind of declared IAM. */
export interface DeclaredKind<Spec> extends Kind<Spec> {
  /** For a kind that cannot bear a mark: makes claims for those that Lanyard must have made. */
  recoverUnmarked?(): Promise<Claim[]>;
}

interface Writer<Spec> extends Pick<Kind<Spec>, "name" | "noun" | "read" | "unmark" | "keys" | "same" | "immovable"> {
  /** Makes the bare resource, with its mark, and says what is then there. */
  create(spec: Spec, mark: Mark): Promise<{ made?: CreationRecord; spec: Spec }>;
  /** With `mark`, it is being adopted. */
  update(before: Spec, after: Spec, mark?: Mark): Promise<unknown>;
  remove(spec: Spec): Promise<unknown>;
}

/** What is missing has no path, so under a policy limited to one IAM says AccessDenied in place of NoSuchEntity. */
async function isRefusedAsMissing({ pass, account }: AccountIam, type: string, name: string, error: unknown) {
  if (verdictOf(error).reason !== "AccessDenied" || (type !== "role" && type !== "user")) return false;
  return (await readPrincipal(pass.runtime, principalKeyOf({ account, type, name }), pass.aws)) === "missing";
}

/** The shape that all declared kinds share: make it bare, then fill it in as an update would. */
export function declaredKind<Spec extends Placed>(
  accountIam: AccountIam,
  { create, update, remove, ...rest }: Writer<Spec>,
): DeclaredKind<Spec> {
  // Either may hold a Deny, so its absence can leave someone with more than was declared.
  const essential = () => rest.name === "group" || rest.name === "policy";
  const kind = { qualified: true, adoptable: true, same: sameDeclared, immovable, essential, ...rest };
  async function write(step: Write<Spec>) {
    if (kind.name === "role" || kind.name === "user") accountIam.touch(kind.name, step.key);
    if (step.action === "create") {
      const bare = await create(step.desired.spec, step.mark);
      if (bare.made) await accountIam.creations.save(kind.name, step.key, bare.made);
      return update(bare.spec, step.desired.spec);
    }
    const { spec: before, mark } = step.observed;
    const inReach = accountIam.isUnderPath(before.path);
    const outside = "Lanyard changes nothing outside iam.path, so it is left as it is.";
    if (step.action === "delete") {
      if (!inReach) throw new Blocked(conflict("OutsidePath", `Its path is ${before.path}. ${outside}`));
      await unlessMissing(remove(before));
      return accountIam.creations.remove(kind.name, step.key);
    }
    const refusal = kind.immovable(before, step.desired.spec);
    if (!inReach) throw new Blocked(conflict("NotInPlace", `${refusal} ${outside}`));
    // The rest of the change may take access away, so it does not wait for the part that is refused.
    await update(before, step.desired.spec, mark?.until ? step.mark : undefined);
    if (refusal) throw new Blocked(conflict("NotInPlace", refusal));
  }
  return {
    ...kind,
    async read(key, about) {
      const observed = await rest.read(key, about);
      // A crash just after deleting it leaves its note.
      const ended = observed.state === "absent" && !about.desired && about.claim?.applied;
      if (ended && (await accountIam.creations.read(kind.name, key))) await accountIam.creations.remove(kind.name, key);
      return observed;
    },
    write: eachStep((step) =>
      write(step).catch(async (error) => {
        if (step.action === "create" || !(await isRefusedAsMissing(accountIam, kind.name, step.key, error)))
          throw error;
        if (step.action === "delete") return accountIam.creations.remove(kind.name, step.key);
        throw new Blocked(pending("Propagating", "IAM's reads disagree about whether it exists."), { cause: error });
      }),
    ),
    async unmark(key) {
      await rest.unmark(key);
      await accountIam.creations.remove(kind.name, key);
    },
  };
}

export const missingFrom = (some: string[], others: string[]): string[] =>
  some.filter((item) => !others.includes(item));

/** For a message. */
export const someOf = (names: string[], most = 10): string =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

/** For what holds a declared resource from outside `iam.path`, which the stack's permissions do not reach. */
export async function unlessForbidden(call: Promise<unknown>, obstacle: string): Promise<void> {
  await unlessMissing(call).catch((error) => {
    throw verdictOf(error).reason === "AccessDenied"
      ? new Blocked(pending("StillInUse", obstacle), { cause: error })
      : error;
  });
}
