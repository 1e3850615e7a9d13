/** Who one person is to a cluster, going by the entry or row that their role really has. */

import { conflict, denied, permissionSetOf, principalKeyOfArn } from "@lanyard/core";
import { type Row, readableRows } from "@lanyard/core/documents";
import {
  canBecome,
  type Elevation,
  fillTemplate,
  type Person,
  SIGN_IN_GROUP,
  usernameOf,
} from "@lanyard/core/elevation";
import { claimsOfKind, defaultUsername, rowFor, rowKey, signsIn } from "@lanyard/core/plan";
import { inParallel, together } from "../../async.ts";
import { readPrincipal } from "../../aws/iam.ts";
import { Blocked } from "../../errors.ts";
import type { ClusterContext } from "../context.ts";
import type { Grantee } from "../grantee.ts";
import { foreignRows } from "../kinds/row.ts";

export interface KubernetesIdentity {
  username: string;
  groups: string[];
  /** Someone else's entry or row signs the role in. */
  isMapped: boolean;
}

type Mapping = Pick<Row, "username" | "groups">;

const noPersonalName = (message: string) => new Blocked(denied("NoPersonalUsername", message));

/** Lanyard's own entry or row gives way to it. */
async function othersMapping({ pass, cluster, api, kinds }: ClusterContext, { principal, claims }: Grantee) {
  const key = rowKey(principal.arn);
  const [entry, document] = await together([kinds.entry.read(principal.arn), cluster.hasAwsAuth && api.awsAuth()]);
  const isClaimed = claimsOfKind(claims, kinds.entry.name).some((claim) => claim.key === principal.arn);
  if (entry.state === "present" && !(isClaimed && entry.mark?.deployment === pass.runtime.deployment)) {
    if (!kinds.entry.isDead(principal.arn, principal))
      return { username: entry.spec.username ?? "", groups: entry.spec.groups };
    throw new Blocked(
      conflict("NotOwned", `Someone else's access entry is older than ${principal.arn}, so it no longer works.`),
    );
  }
  const claim = claimsOfKind<Row>(claims, kinds.row.name).find((one) => one.key === key);
  return document ? foreignRows(document, key, claim).at(-1) : undefined;
}

function ownMapping({ principal, grants }: Grantee): Mapping {
  const row = rowFor(principal.arn, grants.filter(signsIn));
  return { username: row.username, groups: [...row.groups, SIGN_IN_GROUP] };
}

async function allMappings({ cluster, api, kinds }: ClusterContext): Promise<{ arn: string; username: string }[]> {
  const entries = await inParallel(await kinds.entry.keys(), async (arn) => {
    const entry = await kinds.entry.read(arn);
    return { arn, username: (entry.state === "present" && entry.spec.username) || "" };
  });
  return [...entries, ...(cluster.hasAwsAuth ? readableRows((await api.awsAuth()).auth) : [])];
}

/** Another principal that could sign in under this name. With the same template, another permission set cannot. */
async function findNamesake(context: ClusterContext, person: Person, template: string, username: string) {
  const { runtime, aws } = context.pass;
  for (const other of await allMappings(context)) {
    const key = principalKeyOfArn(other.arn);
    if (key === principalKeyOfArn(person.principal) || !canBecome(other.username, username)) continue;
    const found = key ? await readPrincipal(runtime, key, aws) : "unenrolled";
    const isSamePerson = typeof found === "object" && permissionSetOf(found) && other.username === template;
    if (found !== "missing" && !(isSamePerson && template.includes("{{SessionName"))) return other.arn;
  }
  return undefined;
}

/** Throws `Blocked` where there is no name that this person alone has. */
export async function identityOf(context: ClusterContext, grantee: Grantee, { person }: Elevation) {
  const others = await othersMapping(context, grantee);
  const { username: template, groups } = others ?? ownMapping(grantee);
  const named = usernameOf(template, person);
  if ("problem" in named) throw noPersonalName(named.problem);
  const { username } = named;
  // The default holds the principal's own ARN, which spares a look at every entry.
  const namesake =
    template !== defaultUsername(person.principal) && (await findNamesake(context, person, template, username));
  if (namesake) throw noPersonalName(`${namesake} can also sign in as ${JSON.stringify(username)}.`);
  const filled = groups.map((group) => fillTemplate(group, person));
  return {
    username,
    groups: [...filled, "system:authenticated"],
    isMapped: Boolean(others),
  } satisfies KubernetesIdentity;
}
