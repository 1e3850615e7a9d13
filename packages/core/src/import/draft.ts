/** What the converters have found so far, before it is checked and written as lanyard.yaml. */

import { CLUSTER_NAME, REGION } from "../arn.ts";
import type { ClusterSettings } from "../config/types.ts";
import type { ListedRow, RowContext } from "../documents/aws-auth/effect.ts";
import type { EntrySpec } from "../plan/desired/entry.ts";
import { Mistyped } from "../typed.ts";
import type { Field } from "./field.ts";

/** Something that did not carry over as it was, and why. */
export interface Note {
  where: string;
  message: string;
}

/** The import cannot go on. */
export class CannotImport extends Error {}

export interface Place {
  name: string;
  region?: string;
  account?: string;
}

export interface DraftRow extends ListedRow {
  where: string;
  /** It was read from aws-auth, and is not only what a tool was asked to put there. */
  inAwsAuth?: true;
  /** Why it is not to become a grant. It overrides other rows all the same. */
  objection?: string;
}

export interface DraftCluster {
  match: Place;
  settings: Partial<ClusterSettings>;
  /** They become grants once every source is read, since together they decide the backend. */
  rows: DraftRow[];
  /** One without `spec` was left out. It overrides its principal's rows all the same. */
  entries: { where: string; arn: string; spec?: EntrySpec }[];
  authenticationMode?: string;
  lookUp?: RowContext["lookUp"];
}

export const IAM_SECTIONS = ["trustPolicies", "policies", "roles", "users", "groups", "nodePools"] as const;
export type IamSection = (typeof IAM_SECTIONS)[number];

/** One grant or workload, or one resource under `iam`, in the file's own form. */
export interface Item {
  where: string;
  /** How a note names it. */
  label: string;
  section: "grants" | "workloads" | IamSection;
  key: string;
  body: Record<string, unknown>;
  /** What might hold a Deny for it, so that it is left out when any of them is. */
  needs?: Item[];
  /** How it differs from its source. These become notes if it stays. */
  caveats: string[];
}

export class Draft {
  readonly clusters: DraftCluster[] = [];
  readonly items = new Set<Item>();
  readonly notes: Note[] = [];
  /** From `--cluster`. */
  readonly fallback?: Place;
  readonly #seen: { what: string; cluster: DraftCluster; where: string }[] = [];

  constructor(fallback?: Place) {
    this.fallback = fallback;
  }

  note({ where }: { where: string }, message: string): void {
    this.notes.push({ where, message });
  }

  leaveOut(at: { where: string }, label: string, why: string): void {
    this.note(at, `Left out ${label}: ${why}`);
  }

  /** A part that cannot be read is left out whole, and blocks no other. */
  attempt<T>(at: Field, label: string, convert: () => T): T | undefined {
    try {
      return convert();
    } catch (error) {
      if (!(error instanceof Mistyped)) throw error;
      at.take();
      this.leaveOut(
        at,
        label,
        error.message.startsWith(`${label} `) ? `It${error.message.slice(label.length)}` : error.message,
      );
      return undefined;
    }
  }

  /** Converts each item of a list by itself. */
  each(list: Field, convert: (item: Field) => void): void {
    for (const item of list.items()) this.attempt(item, item.name, () => convert(item));
  }

  /** The cluster that a source names, or else the one from `--cluster`. Sources that name the same one share it. */
  cluster({ where }: { where: string }, named: Partial<Place> = {}): DraftCluster {
    const name = named.name ?? this.fallback?.name;
    if (!name) throw new CannotImport(`${where}: It does not say which cluster it is for. Name one with --cluster.`);
    const given = name === this.fallback?.name ? this.fallback : undefined;
    const region = named.region?.toLowerCase() ?? given?.region;
    if (!CLUSTER_NAME.test(name)) throw new CannotImport(`${where}: "${name}" is not a cluster's name.`);
    if (region && !REGION.test(region)) throw new CannotImport(`${where}: "${region}" is not a region.`);

    const [known, another] = this.clusters.filter(
      ({ match }) => match.name === name && (!region || !match.region || match.region === region),
    );
    if (another) throw new CannotImport(`${where}: ${name} is in several regions. Write --cluster <region>:${name}.`);
    const cluster: DraftCluster = known ?? { match: { name }, settings: {}, rows: [], entries: [] };
    cluster.match.region ??= region;
    cluster.match.account ??= given?.account;
    if (!known) this.clusters.push(cluster);
    return cluster;
  }

  /** A second is another cluster's, and `--cluster` would give its access to this one. */
  onlyOne(what: string, cluster: DraftCluster, { where }: { where: string }): void {
    const first = this.#seen.find((one) => one.what === what && one.cluster === cluster);
    if (first) {
      const problem = `${cluster.match.name} can have one ${what}, and ${first.where} is another.`;
      throw new CannotImport(`${where}: ${problem} Import each by itself, with its own --cluster.`);
    }
    this.#seen.push({ what, cluster, where });
  }

  grant({ where }: { where: string }, { match }: DraftCluster, principal: string, rest: object): Item {
    const body = { principal, clusters: match, ...rest };
    return this.#add({ where, label: `the grant to ${principal}`, section: "grants", key: "", body });
  }

  workload({ where }: { where: string }, key: string, body: Item["body"]): Item {
    return this.#add({ where, label: `workloads.${key}`, section: "workloads", key, body });
  }

  declare({ where }: { where: string }, section: IamSection, key: string, body: Item["body"]): Item {
    return this.#add({ where, label: `iam.${section}.${key}`, section, key, body });
  }

  #add(fields: Omit<Item, "caveats">): Item {
    const item = { ...fields, caveats: [] };
    this.items.add(item);
    return item;
  }
}
