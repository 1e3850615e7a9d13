import type { GrantOptions, TrustMode } from "../config/types.ts";
import type { PrincipalRef, Word } from "../model.ts";
import { formatWord } from "./words.ts";

/** Where a word was asked for. */
export interface Source {
  type: "tag" | "cluster-tag" | "file" | "workload" | "resource" | "discovery" | "elevation";
  /** The tag's key, the principal as the file names it, a workload's key, a custom resource, or where the nodes were found. */
  key: string;
  /** How a cluster tag or the file named the principal. */
  via?: PrincipalRef;
}

/** One word for one principal on one cluster. */
export interface Grant {
  source: Source;
  word: Word;
  until?: number;
  options?: GrantOptions;
  trust?: TrustMode;
}

export interface RequestedGrant extends Grant {
  /** The file, and what EKS itself reports, need no allow rule. */
  preapproved: boolean;
}

export const formatSource = ({ type, key }: Source): string => `${type} ${key}`;

export const grantId = ({ source, word }: Grant): string => `${formatSource(source)} ${word.kind} ${formatWord(word)}`;

export const hasExpired = ({ until }: { until?: number }, now: number): boolean => until !== undefined && until <= now;

/** Of two grants with one id, the later in the list stays. */
export const distinctGrants = <T extends Grant>(grants: T[]): T[] => [
  ...new Map(grants.map((grant) => [grantId(grant), grant])).values(),
];

export function firstEnd(grants: { until?: number }[]): number | undefined {
  const ends = grants.flatMap(({ until }) => until ?? []);
  return ends.length > 0 ? Math.min(...ends) : undefined;
}

export function lastEnd(grants: Grant[]): number | undefined {
  const last = Math.max(...grants.map(({ until }) => until ?? Number.POSITIVE_INFINITY));
  return Number.isFinite(last) ? last : undefined;
}
