import { type IAMClient, paginateListInstanceProfiles, paginateListRoles, type Tag } from "@aws-sdk/client-iam";
import { conflict, pending, principalKeyOf } from "@lanyard/core";
import { immovable, type Placed, sameDeclared } from "@lanyard/core/config";
import { MARK_KEY, type Mark, parseMark, type Write } from "@lanyard/core/plan";
import { fromPages, memoized } from "../async.ts";
import { type AccountDetails, tagsOf } from "../aws/iam.ts";
import { Blocked, explain, unlessMissing } from "../errors.ts";
import { eachStep, type Kind } from "../pass/kind.ts";
import type { Pass } from "../pass/pass.ts";
import { DECLARED, type Made, madeKey } from "./made.ts";

const byName = <T>(items: T[], nameOf: (item: T) => string | undefined) =>
  new Map(items.map((item) => [nameOf(item)?.toLowerCase() ?? "", item]));

export const nameInArn = (arn = ""): string => arn.slice(arn.lastIndexOf("/") + 1);

export const markIn = (tags: Partial<Tag>[] | undefined): Mark | undefined => parseMark(tagsOf(tags)[MARK_KEY]);

type Unlisted = { Tags?: Tag[]; Description?: string };

/** The account's IAM as the lists gave it, by name in lower case. Nothing here costs a call for each resource. */
export class Estate {
  readonly pass: Pass;
  readonly iam: IAMClient;
  readonly roles;
  readonly users;
  readonly groups;
  readonly policies;
  /** The subjects of the roles and users that a write was tried on: one that fails may still have done part. */
  readonly touched = new Set<string>();

  constructor(pass: Pass, details: AccountDetails) {
    this.pass = pass;
    this.iam = pass.aws.iam(pass.runtime.account);
    this.roles = byName(details.roles, (role) => role.RoleName);
    this.users = byName(details.users, (user) => user.UserName);
    this.groups = byName(details.groups, (group) => group.GroupName);
    this.policies = byName(details.policies, ({ Arn }) => nameInArn(Arn));
  }

  touch(type: "role" | "user", name: string): void {
    this.touched.add(principalKeyOf({ account: this.pass.runtime.account, type, name }));
  }

  /** The stack may change nothing else, and `lanyard sync` keeps to the same. */
  isUnderPath(path = "/"): boolean {
    const { iam } = this.pass.runtime.config;
    return iam ? path.startsWith(iam.path) : path !== "/";
  }

  /** Only this list has a role's description and session duration. */
  readonly roleSettings = memoized(async () => {
    const pages = paginateListRoles({ client: this.iam, pageSize: 1000 }, {});
    return byName(await fromPages(pages, (page) => page.Roles), (role) => role.RoleName);
  });

  readonly profiles = memoized(async () => {
    const pages = paginateListInstanceProfiles({ client: this.iam, pageSize: 1000 }, {});
    return byName(await fromPages(pages, (page) => page.InstanceProfiles), (profile) => profile.InstanceProfileName);
  });

  readonly #made = memoized(
    async () => new Map((await this.pass.stored(DECLARED)).items.map(({ sk, data }) => [sk, data as Made])),
  );

  async made(kind: string, key: string): Promise<Made | undefined> {
    return (await this.#made()).get(madeKey(this.pass.runtime, kind, key).sk);
  }

  /** What the lists leave out. It takes no call when the id is the one that was noted. */
  async unlisted(kind: string, key: string, id: string | undefined, read: () => Promise<Unlisted | undefined>) {
    const own = this.pass.markFor(kind, key);
    const noted = await this.made(kind, key);
    if (id && id === noted?.id) return { mark: own, description: noted.description };
    const { Tags, Description: description } = (await read()) ?? {};
    const mark = markIn(Tags);
    if (id && mark?.claim === own.claim && mark.deployment === own.deployment) {
      await this.remember(kind, key, { id, description });
    }
    return { mark, description };
  }

  remember(kind: string, key: string, data: Made): Promise<void> {
    return this.pass.put({ ...madeKey(this.pass.runtime, kind, key), subject: DECLARED, data });
  }

  forget(kind: string, key: string): Promise<void> {
    return this.pass.remove(madeKey(this.pass.runtime, kind, key));
  }
}

interface Writer<Spec> extends Pick<Kind<Spec>, "name" | "noun" | "read" | "unmark" | "keys" | "same" | "immovable"> {
  /** Makes the bare resource, with its mark, and says what is then there. */
  create(spec: Spec, mark: Mark): Promise<{ made?: Made; spec: Spec }>;
  /** With `mark`, it is being adopted. */
  update(before: Spec, after: Spec, mark?: Mark): Promise<unknown>;
  remove(spec: Spec): Promise<unknown>;
}

/** The shape that all declared kinds share: make it bare, then fill it in as an update would. */
export function declaredKind<Spec extends Placed>(
  estate: Estate,
  { create, update, remove, ...rest }: Writer<Spec>,
): Kind<Spec> {
  // Either may hold a Deny, so its absence can leave someone with more than was declared.
  const essential = () => rest.name === "group" || rest.name === "policy";
  const kind = { qualified: true, same: sameDeclared, immovable, essential, ...rest };
  async function write(step: Write<Spec>) {
    if (kind.name === "role" || kind.name === "user") estate.touch(kind.name, step.key);
    if (step.action === "create") {
      const bare = await create(step.desired.spec, step.mark);
      if (bare.made) await estate.remember(kind.name, step.key, bare.made);
      return update(bare.spec, step.desired.spec);
    }
    const { spec: before, mark } = step.observed;
    const inReach = estate.isUnderPath(before.path);
    const outside = "Lanyard changes nothing outside iam.path, so it is left as it is.";
    if (step.action === "delete") {
      if (!inReach) throw new Blocked(conflict("OutsidePath", `Its path is ${before.path}. ${outside}`));
      await unlessMissing(remove(before));
      return estate.forget(kind.name, step.key);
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
      if (ended && (await estate.made(kind.name, key))) await estate.forget(kind.name, key);
      return observed;
    },
    write: eachStep(write),
    async unmark(key) {
      await rest.unmark(key);
      await estate.forget(kind.name, key);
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
    throw explain(error).reason === "AccessDenied"
      ? new Blocked(pending("StillInUse", obstacle), { cause: error })
      : error;
  });
}
