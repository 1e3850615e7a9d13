import type { Conditions } from "../../documents/iam-policy/document.ts";

/** What may be typed for one kind of resource, and the ARN that it stands for. */
export interface ResourceType {
  /** With its article. */
  noun: string;
  example: string;
  /** What comes before the name. With none, the value is used as it is. */
  arn: string;
  name: RegExp;
  /** Whether a name may hold `*` after its first letter. */
  patterns?: true;
  /** Turns the other spellings that AWS shows into a name or an ARN. */
  normal?: (typed: string) => string;
  /** What AWS adds to a name to make its ARN. */
  suffix?: string;
}

/** One key of a workload's `with`. */
export type PresetInput = { description: string } & (
  | { type: "flag"; default: boolean }
  | { type: "list"; of: ResourceType; required?: true; default?: string[] }
);

/** Holds a part of a preset to the flags that are on and the lists that are given. */
export interface Switches {
  when?: string;
  unless?: string;
}

/** An Allow. In a resource, `<name>` stands for each value of that input; a statement left with no resource goes. */
export interface PresetStatement extends Switches {
  actions: string[];
  resources: string[];
  conditions?: Conditions;
}

/** A change to IAM that a preset's boundary lets through. It is the same for every cluster of an account. */
export interface BoundaryException {
  why: string;
  actions: string[];
  /** An IAM resource of the role's own account, such as `role/*`. No two of a preset's may overlap, unless equal. */
  resource: string;
  /** The request must have this key, with a value like one of these. */
  only?: { key: string; like: string[] };
}

export interface Preset {
  name: string;
  description: string;
  /** `namespace/name`, as the add-on is usually installed. */
  serviceAccount?: string;
  /** Where the permissions were read. `version` is a release, a commit or a managed policy's version. */
  sources: { document: string; version: string }[];
  /** What the add-on needs in order to work within this policy, where its own is wider. */
  note?: string;
  inputs?: Record<string, PresetInput>;
  /** At least one of these inputs must be given. */
  needsOneOf?: string[];
  /** AWS's managed policies, by path and name. */
  policies?: (Switches & { name: string })[];
  statements?: PresetStatement[];
  exceptions?: BoundaryException[];
}
