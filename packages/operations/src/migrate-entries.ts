/** Moves others' aws-auth rows to access entries, which stay theirs. */

import { parsePrincipalArn, parsePrincipalKey, pending, principalKeyOfArn, shell, UserError } from "@lanyard/core";
import {
  describeUnreadable,
  entryForRow,
  isUnreadable,
  type ListedRow,
  listedRows,
  type Row,
  rowEffects,
  sameRow,
} from "@lanyard/core/documents";
import { authKeyOf, type EntrySpec, entryComparison, isLevelGroup, rowWords } from "@lanyard/core/plan";
import {
  type AwsAuthDocument,
  applyChange,
  applyChanges,
  Blocked,
  type ClusterContext,
  changeRows,
  ENTRY_DELAY,
  enrolledAccounts,
  inParallel,
  messageOf,
  openActiveCluster,
  type Pass,
  readPrincipal,
  runCommandPass,
  verdictOf,
} from "@lanyard/engine";
import { type Connection, RUNTIME } from "./connection.ts";
import { openClusterByName, resolveCluster } from "./resolve.ts";

export interface Move {
  row: Row;
  /** `left` cannot move as things are; `failed` could, and may on another run. */
  state: "planned" | "moved" | "left" | "failed";
  /** With its path restored. */
  principal?: string;
  entry?: EntrySpec;
  why?: string;
}

type Planned = Move & { principal: string; entry: EntrySpec };
type Wait = (duration: number) => Promise<unknown>;

/** On an entry between its creation and its last policy, so that a run which died in between can be undone. */
const UNFINISHED = "migrating";
const TRIES = 5;

const covers = (found: EntrySpec, wanted: EntrySpec) =>
  !entryComparison.exceeds?.(wanted, found) || entryComparison.usable?.(found, wanted);

/** What the ConfigMap alone says against moving a row. */
function objection(document: AwsAuthDocument, row: Row): string | undefined {
  const own = document.auth[authKeyOf(row.arn)];
  if (isUnreadable(own)) return `${own.key} does not parse, and may hold a row for it.`;
  if (document.isMarked(row.arn)) {
    const moves = "It is Lanyard's, and moves by itself under `backend: auto` unless it has a system: group.";
    const isAdmin = rowWords(row).some((word) => "level" in word && word.level === "admin");
    return isAdmin ? `${moves} As an entry, admin cannot create Roles or RoleBindings.` : moves;
  }
  const level = row.groups.find(isLevelGroup);
  return level && `Lanyard keeps the binding of its group ${level} only while a row has that group.`;
}

async function planMove(context: ClusterContext, document: AwsAuthDocument, listed: ListedRow): Promise<Move> {
  const { row } = listed;
  const { runtime } = context.pass;
  const left = (why: string): Move => ({ row, state: "left", why });
  const principalKey = principalKeyOfArn(row.arn.toLowerCase());
  const found = principalKey ? await readPrincipal(runtime, principalKey) : "unenrolled";
  const [effect] = rowEffects([listed], { partition: runtime.partition, lookUp: () => found });
  if (effect?.noEffect) return left(`${effect.noEffect} It gives nothing today, and an entry would.`);
  if (!principalKey) return left("It does not name a role or a user.");
  const against = objection(document, row);
  if (against) return left(against);

  if (found === "missing") return left("IAM no longer has this principal.");
  const principal = found === "unenrolled" ? row.arn : found.arn;
  if (principal.includes(":role/aws-service-role/")) return left("EKS takes no entry for a service-linked role.");

  const entry = entryForRow(row, principal);
  if ("cannot" in entry) return left(entry.cannot);
  if (entry.type !== "STANDARD" && parsePrincipalKey(principalKey)?.account !== context.cluster.account) {
    return left("A node's entry needs a role in the cluster's account.");
  }
  const existing = await context.kinds.entry.read(principal);
  if (existing.state === "present" && existing.mark?.claim !== UNFINISHED) {
    if (existing.mark) return left("Lanyard's own access entry overrides it, and goes when its grant does.");
    if (found !== "unenrolled" && context.kinds.entry.isOthersAndDead(found)) {
      return left("It has an access entry that died with an earlier principal of its name. Delete that first.");
    }
    if (!covers(existing.spec, entry)) return left("A different access entry already overrides it.");
  }
  return { row, state: "planned", principal, entry };
}

/** Its entry is not Lanyard's, so there is no claim, and only its creation goes into the history. */
async function writeEntry(pass: Pass, key: string, after: EntrySpec | undefined, write: () => Promise<unknown>) {
  const by = pass.history.caller;
  const change = {
    action: after ? "create" : "delete",
    kind: "entry",
    key,
    principal: key,
    after,
    drift: false,
    by,
  } as const;
  const result = await applyChange(pass, { job: key, change, enforced: true, unrecorded: !after }, write);
  if (result)
    throw new Blocked(
      typeof result === "object" ? result : pending("CallFailed", "Someone made an entry for it meanwhile."),
    );
}

const deleteEntry = ({ pass, kinds }: ClusterContext, key: string) =>
  writeEntry(pass, key, undefined, () => kinds.entry.delete(key));

/** True when it made the entry, and false when one was there. Throws unless EKS then shows it whole. */
async function ensureEntry({ kinds: { entry: kind }, pass }: ClusterContext, { principal, entry }: Planned) {
  async function confirm() {
    const shown = await kind.read(principal);
    if (shown.state === "absent" || !covers(shown.spec, entry)) throw new Error("Its entry could not be confirmed.");
  }
  const existing = await kind.read(principal);
  if (existing.state === "present" && existing.mark?.claim !== UNFINISHED) return confirm().then(() => false);
  await writeEntry(pass, principal, entry, async () => {
    if (existing.state === "present") await kind.delete(principal);
    await kind.create(principal, entry, { deployment: pass.runtime.deployment, claim: UNFINISHED });
    await confirm();
    await kind.unmark(principal);
  });
  return true;
}

/** Gives the moves whose rows someone changed meanwhile, which it leaves alone. */
async function removeRows(context: ClusterContext, moves: Planned[], tries = TRIES): Promise<Planned[]> {
  context.api.awsAuth.forget();
  const document = await context.api.awsAuth();
  const unchanged = moves.filter(({ row }) => {
    const now = document.rowsFor(row.arn).at(-1);
    return now && sameRow(now, row);
  });
  // The history gets the ConfigMap as it was, in place of each row.
  const changes = unchanged.map((move) => {
    const key = move.row.arn.toLowerCase();
    const change = { action: "delete", kind: "row", key, before: move.row, drift: false } as const;
    return { key, alsoRemove: document.rowsFor(key), move, job: key, change, enforced: true, unrecorded: true };
  });
  const failures = await applyChanges(context.pass, changes, (allowed) => changeRows(context, allowed));
  if (failures.includes("conflict") && tries > 1) return removeRows(context, moves, tries - 1);

  for (const move of unchanged) move.state = "moved";
  for (const [index, { move }] of changes.entries()) {
    const failure = failures[index];
    const cause = typeof failure === "string" ? "Another writer kept changing aws-auth." : failure?.message;
    if (cause) fail(move, `Its entry is in place, but the row stays: ${cause}`);
  }
  return moves.filter((move) => !unchanged.includes(move));
}

function fail(move: Move, why: string) {
  Object.assign(move, { state: "failed", why });
}

function whyNoEntry({ pass }: ClusterContext, { principal }: Planned, error: unknown): string {
  const { account = "" } = parsePrincipalArn(principal) ?? {};
  const isGuess = !enrolledAccounts(pass.runtime).includes(account) && /invalid principal/i.test(messageOf(error));
  return isGuess
    ? `EKS knows no such principal. It may have a path, which Lanyard cannot look up: ${account} is not under accounts.`
    : verdictOf(error).message;
}

async function applyMoves(context: ClusterContext, moves: Planned[], wait: Wait): Promise<void> {
  const made = new Set<Planned>();
  await inParallel(moves, async (move) => {
    try {
      if (await ensureEntry(context, move)) made.add(move);
    } catch (error) {
      fail(move, whyNoEntry(context, move, error));
    }
  });
  if (made.size > 0) await wait(ENTRY_DELAY);

  const confirmed = moves.filter(({ state }) => state === "planned");
  for (const move of await removeRows(context, confirmed)) {
    // The entry would go on giving what the row no longer does.
    if (made.has(move)) await deleteEntry(context, move.principal);
    fail(move, "Someone changed its row meanwhile.");
  }
}

/** A run that died may have left the caller's own entry without its policy, which hides the caller's row. */
async function readDespiteEarlierRun(context: ClusterContext, wait: Wait): Promise<AwsAuthDocument> {
  const { entry: kind } = context.kinds;
  try {
    return await context.api.awsAuth();
  } catch (error) {
    if (context.pass.dry || verdictOf(error).reason !== "KubernetesRefused") throw error;
    const undone = await inParallel(await kind.keys(), async (arn) => {
      const found = await kind.read(arn);
      const unfinished = found.state === "present" && found.mark?.claim === UNFINISHED;
      if (unfinished) await deleteEntry(context, arn);
      return unfinished;
    });
    if (!undone.includes(true)) throw error;
    await wait(ENTRY_DELAY);
    context.api.awsAuth.forget();
    return context.api.awsAuth();
  }
}

function describeUnmovable({ auth }: AwsAuthDocument): string[] {
  const accounts = isUnreadable(auth.mapAccounts) ? [] : auth.mapAccounts;
  return [
    ...Object.values(auth).filter(isUnreadable).map(describeUnreadable),
    ...(accounts.length > 0
      ? [`mapAccounts (${accounts.join(", ")}) stays: access entries have nothing like it.`]
      : []),
  ];
}

/** It acts only when the pass has a lease. */
async function moveRows(context: ClusterContext, wait: Wait): Promise<{ moves: Move[]; notes: string[] }> {
  const { name } = context.cluster;
  if (!context.cluster.hasAwsAuth)
    throw new UserError(`${name} ignores aws-auth, so its rows give nothing that could be moved.`);
  const upgrade = `${name} has no access entries yet. Set upgradeAuthMode: true, or run: ${shell`aws eks update-cluster-config --region ${context.cluster.region} --name ${name} --access-config authenticationMode=API_AND_CONFIG_MAP`}`;
  if (!context.cluster.hasEntries && !context.pass.dry) throw new UserError(upgrade);

  const document = await readDespiteEarlierRun(context, wait);
  // A row that another overrides goes with that one.
  const rows = rowEffects(listedRows(document.auth)).filter(({ row, overridden }) => row.arn && !overridden);
  const moves = await inParallel(rows, (listed) =>
    planMove(context, document, listed).catch(
      (error): Move => ({ row: listed.row, state: "failed", why: verdictOf(error).message }),
    ),
  );
  const planned = moves.filter((move): move is Planned => move.state === "planned");
  if (!context.pass.dry) await applyMoves(context, planned, wait);
  return { moves, notes: [...(context.cluster.hasEntries ? [] : [upgrade]), ...describeUnmovable(document)] };
}

export async function migrateEntries({ [RUNTIME]: runtime, wait }: Connection, where: string, apply: boolean) {
  const cluster = await resolveCluster(runtime, where);
  const result = apply
    ? await runCommandPass(runtime, cluster, async (pass) => moveRows(await openActiveCluster(pass), wait))
    : await moveRows(await openClusterByName(runtime, cluster), wait);
  return { cluster, applied: apply, ...result };
}
