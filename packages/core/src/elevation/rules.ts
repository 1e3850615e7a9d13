/** The `elevation` section, applied. The function asks it before it records, and `reconcile` on every pass. */

import type { ElevationRule } from "../config/elevation.ts";
import type { ClusterSettings, Config } from "../config/types.ts";
import type { Cluster, PrincipalRef } from "../model.ts";
import { allowsWord, matchesPrincipal } from "../policy/allow.ts";
import { elevationRulesOn } from "../policy/on-cluster.ts";
import { formatPrincipalRef, permissionSetOf } from "../principals.ts";
import { denied, type Verdict } from "../reasons.ts";
import { formatWord } from "../requests/words.ts";
import { formatDuration } from "../time.ts";
import { principalOfPerson } from "./people.ts";
import type { ElevationTerms, Person } from "./types.ts";

type Asked = Pick<ElevationTerms, "person" | "access" | "duration">;

const names = (patterns: PrincipalRef[], person: Person, { account }: Cluster) =>
  patterns.some((pattern) => matchesPrincipal(pattern, principalOfPerson(person), account));

const rulesNaming = (config: Config, cluster: Cluster, person: Person) =>
  elevationRulesOn(config, cluster).filter(({ who }) => names(who, person, cluster));

/** One rule must cover the whole request, so that its approvers answer for all of it. */
export const rulesCovering = (config: Config, cluster: Cluster, { person, access, duration }: Asked): ElevationRule[] =>
  rulesNaming(config, cluster, person).filter(
    ({ words, maxDuration }) =>
      duration <= maxDuration && access.every((word) => words.some((allowed) => allowsWord(allowed, word))),
  );

export const needsApproval = (rules: ElevationRule[]): boolean => rules.every(({ approvers }) => approvers.length > 0);

export const isApprover = (rules: ElevationRule[], cluster: Cluster, person: Person): boolean =>
  rules.some(({ approvers }) => names(approvers, person, cluster));

export const approversOf = (rules: ElevationRule[]): string =>
  [...new Set(rules.flatMap(({ approvers }) => approvers.map(formatPrincipalRef)))].join(" or ");

const describeRule = ({ words, maxDuration }: ElevationRule) =>
  `${words.map(formatWord).join(", ")} for up to ${formatDuration(maxDuration)}`;

/** What the person may ask for on a cluster, if anything. */
export const describeAllowed = (config: Config, cluster: Cluster, person: Person): string =>
  [...new Set(rulesNaming(config, cluster, person).map(describeRule))].join("; or ");

export function explainRefusal(config: Config, cluster: Cluster, { person, access, duration }: Asked): string {
  const allowed = describeAllowed(config, cluster, person);
  const asked = `${access.map(formatWord).join(" ")} for ${formatDuration(duration)}`;
  const permissionSet = permissionSetOf(principalOfPerson(person));
  const who = permissionSet ? `sso:${permissionSet}` : `user/${person.name}`;
  return `No elevation rule lets ${who} have ${asked} on ${cluster.name}.${allowed && ` There you may ask for ${allowed}.`}`;
}

/** What the file's own settings for a cluster put in the way of a new elevation. */
export function obstacleToElevation(name: string, settings: ClusterSettings | undefined): Verdict | undefined {
  if (!settings) return denied("ClusterNotManaged", `Lanyard does not manage ${name}.`);
  if (settings.mode !== "enforce") return denied("ObserveMode", `${name} is in observe mode, so nothing is granted.`);
  if (settings.kubernetesApi) return undefined;
  return denied("KubernetesDisabled", `One person's access is a binding, and kubernetesApi is false for ${name}.`);
}
