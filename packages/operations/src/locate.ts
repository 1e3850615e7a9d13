/** From what a person typed to what it names. */

import {
  formatPrincipalRef,
  isNear,
  type PrincipalRef,
  parseClusterArn,
  parsePrincipalRef,
  permissionSetOf,
  principalKeyOf,
  principalKeyOfRef,
  refersTo,
  suggest,
  UserError,
} from "@lanyard/core";
import { type Lookup, watchedRegions } from "@lanyard/core/policy";
import { formatSelector, parseSelector } from "@lanyard/core/requests";
import { inParallel } from "@lanyard/engine/async";
import { listClusters } from "@lanyard/engine/aws/eks";
import { principalsIn, readAccount, readPrincipal } from "@lanyard/engine/aws/iam";
import { openSite } from "@lanyard/engine/cluster/open";
import type { Site } from "@lanyard/engine/cluster/site";
import { explain } from "@lanyard/engine/errors";
import { Pass } from "@lanyard/engine/pass/pass";
import { clusterScope, enrolledAccounts, type Runtime, watchedPlaces } from "@lanyard/engine/runtime";
import { indexedIn } from "@lanyard/engine/state/directory";
import { knownClusters } from "@lanyard/engine/state/fleet";
import { deletedClusters } from "@lanyard/engine/state/history";
import { closest } from "fastest-levenshtein";

/** Takes an ARN, or a name after an optional account and region. */
export async function locateCluster(runtime: Runtime, typed: string, { orDeleted = false } = {}): Promise<string> {
  const { account, region, name } = parseSelector(typed);
  if (!name) throw new UserError(`"${typed}" must be one cluster's name or ARN.`);
  const recorded = [
    ...(await knownClusters(runtime)).map(({ arn }) => arn),
    ...(orDeleted ? await deletedClusters(runtime) : []),
  ];
  const isMeant = (arn: string) => {
    const one = parseClusterArn(arn);
    return one?.name === name && (account ?? one.account) === one.account && (region ?? one.region) === one.region;
  };
  const owner = account ?? runtime.account;
  const regions = region ? [region] : watchedRegions(runtime.config, owner, runtime.region);
  const arns = [
    ...new Set([...recorded, ...(recorded.some(isMeant) ? [] : await clustersIn(runtime, owner, regions))]),
  ];

  const found = arns.filter(isMeant);
  const [only, another] = found;
  if (another) throw new UserError(`"${typed}" could be ${found.map(inFull).join(" or ")}. Name one of those.`);
  if (only) return only;
  const namesake = arns.find((arn) => parseClusterArn(arn)?.name === name);
  const names = [...new Set(arns.flatMap((arn) => parseClusterArn(arn)?.name ?? []))];
  const advice = namesake ? `Did you mean ${inFull(namesake)}?` : names.length > 0 && clustersLike(name, names);
  throw new UserError(
    `There is no cluster "${name}" in ${regions.join(" or ")} of account ${owner}. ${advice || "Check --region and --profile."}`,
  );
}

const clustersLike = (typed: string, names: string[]) =>
  names.some((name) => isNear(typed, name))
    ? suggest(typed, names)
    : `The clusters are ${names.slice(0, 20).join(", ")}${names.length > 20 ? " and more" : ""}.`;

const inFull = (arn: string) => formatSelector(parseClusterArn(arn) ?? {});

function assertEnrolled(runtime: Runtime, account: string): void {
  if (enrolledAccounts(runtime).includes(account)) return;
  throw new UserError(`Account ${account} is not enrolled. Add it under \`accounts\` in lanyard.yaml.`);
}

async function clustersIn(runtime: Runtime, account: string, regions: string[]): Promise<string[]> {
  assertEnrolled(runtime, account);
  const lists = await inParallel(regions, async (region) =>
    (await listClusters(runtime.aws.eks({ account, region }))).map((name) =>
      clusterScope(runtime, account, region, name),
    ),
  );
  return lists.flat();
}

/** Those in the table, and those that EKS lists and no sweep has seen. One region's failure hides no other's. */
export async function allClusters(
  runtime: Runtime,
  unlisted: (account: string, message: string) => void,
): Promise<string[]> {
  const listed = await inParallel(watchedPlaces(runtime), ({ account, region }) =>
    clustersIn(runtime, account, [region]).catch((error) => {
      unlisted(
        account,
        `The clusters of account ${account} in ${region} could not be listed: ${explain(error).message}`,
      );
      return [];
    }),
  );
  const known = (await knownClusters(runtime)).map(({ arn }) => arn);
  return [...new Set([...known, ...listed.flat()])].sort();
}

export async function readySite(pass: Pass): Promise<Site> {
  const opened = await openSite(pass);
  if ("wait" in opened) throw new UserError(`${pass.scope} does not exist, or is not active.`);
  return opened.site;
}

/** A cluster to read from. */
export const viewOf = async (runtime: Runtime, typed: string): Promise<Site> =>
  readySite(new Pass(runtime, await locateCluster(runtime, typed)));

/** A bare name or path is a role's. A session's ARN, as `aws sts get-caller-identity` prints it, is its role. */
export function refOf(typed: string): PrincipalRef {
  const text = typed.trim().replace(/:sts::(\d+):assumed-role\/([^/]+)\/.*/, ":iam::$1:role/$2");
  return parsePrincipalRef(/:|^(role|user|group)\/|^$/i.test(text) ? text : `role/${text.replace(/^\//, "")}`);
}

/** Names the nearest role, user, group or permission set that the last sweep saw. */
export async function noSuchPrincipal(runtime: Runtime, ref: PrincipalRef, home: string): Promise<UserError> {
  const account = ref.account ?? home;
  const known = (await indexedIn(runtime, account)).flatMap(({ data }): PrincipalRef[] => {
    if (!data) return [];
    const permissionSet = permissionSetOf(data);
    const groups = data.groups.map((name) => ({ type: "group", name }) as const);
    return [permissionSet ? { type: "sso", name: permissionSet } : data, ...groups];
  });
  const spelt = (one: PrincipalRef) => formatPrincipalRef({ ...one, account: ref.account });
  const others = known.filter((one) => spelt(one) !== spelt(ref) && isNear(ref.name, one.name));
  const nearestName =
    others.length > 0 &&
    closest(
      ref.name.toLowerCase(),
      others.map(({ name }) => name.toLowerCase()),
    );
  const nearest = others.find(({ name }) => name.toLowerCase() === nearestName);
  return new UserError(
    `No role or user in account ${account} answers to ${spelt(ref)}.${nearest ? ` Did you mean ${spelt(nearest)}?` : ""}`,
  );
}

export type Member = [subject: string, Lookup];

/** The accounts that a reference means if it names none. */
export type Homes = [string, ...string[]];

/** On a cluster, that cluster's. A permission set has a role in every account, so across the fleet it means them all. */
export function homesOf(runtime: Runtime, ref: PrincipalRef, cluster?: string): Homes {
  const home = parseClusterArn(cluster ?? "")?.account ?? runtime.account;
  const isFleetWide = !cluster && ref.type === "sso" && !ref.account;
  return [home, ...(isFleetWide ? enrolledAccounts(runtime).filter((account) => account !== home) : [])];
}

/** The roles or users that a reference stands for, read afresh. */
export const lookUpMembers = async (runtime: Runtime, ref: PrincipalRef, ...homes: Homes): Promise<Member[]> =>
  (await inParallel(homes, (home) => membersIn(runtime, ref, home))).flat();

async function membersIn(runtime: Runtime, ref: PrincipalRef, home: string): Promise<Member[]> {
  const subject = principalKeyOfRef(ref, home);
  if (subject) {
    const found = await readPrincipal(runtime, subject);
    if (typeof found === "string" || refersTo(ref, found, home)) return [[subject, found]];
    throw new UserError(`There is no ${formatPrincipalRef(ref)}. Did you mean ${found.arn}?`);
  }
  assertEnrolled(runtime, ref.account ?? home);
  const all = principalsIn(await readAccount(runtime.aws.iam(ref.account ?? home), false));
  return all.filter((one) => refersTo(ref, one, home)).map((one) => [principalKeyOf(one), one]);
}

export const isNobody = (members: Member[]): boolean => members.every(([, lookup]) => lookup === "missing");

/** The same, and there must be at least one. */
export async function locateMembers(runtime: Runtime, ref: PrincipalRef, ...homes: Homes): Promise<Member[]> {
  const members = await lookUpMembers(runtime, ref, ...homes);
  if (isNobody(members)) throw await noSuchPrincipal(runtime, ref, homes[0]);
  return members;
}
