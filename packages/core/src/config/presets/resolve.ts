import type { Statement } from "../../documents/iam-policy/document.ts";
import { oneOf } from "../../typed.ts";
import { PRESETS } from "./list.ts";
import type { Preset, PresetStatement, Switches } from "./types.ts";
import { isSet, readValues, type Values } from "./values.ts";

/** Its text still holds `{partition}`, `{account}`, `{region}`, `{cluster}` and `{namespace}`. */
export interface ResolvedPreset {
  name: string;
  /** `namespace/name` */
  serviceAccount?: string;
  /** ARNs of managed policies. */
  policies: string[];
  /** For an inline policy: some are too long for a managed one. They have no Sid, so none can clash with the user's. */
  statements: Statement[];
  /** Whether its role needs the preset's own boundary in place of the one for workloads. */
  ownBoundary: boolean;
}

export function presetNamed(typed: string): Preset {
  const names = PRESETS.map(({ name }) => name);
  return PRESETS[names.indexOf(oneOf(typed, names, "a preset"))] as Preset;
}

export const needsOwnBoundary = ({ exceptions = [] }: Preset): boolean => exceptions.length > 0;

/** One text for each combination of its blanks' values. */
function fillBlanks(text: string, values: Values): string[] {
  const [, before, key, after = ""] = /^(.*?)<(\w+)>(.*)$/.exec(text) ?? [];
  if (!key) return [text];
  const list = values[key];
  return (Array.isArray(list) ? list : []).flatMap((value) =>
    fillBlanks(after, values).map((rest) => before + value + rest),
  );
}

const toStatement = ({ actions, resources, conditions }: PresetStatement): Statement => ({
  Effect: "Allow",
  Action: actions,
  Resource: resources,
  ...(conditions && { Condition: conditions }),
});

const policyArn = (name: string) => `arn:{partition}:iam::aws:policy/${name}`;

/** What a workload gets from a preset and its `with`. Throws `Mistyped`. */
export function resolvePreset(typed: string, given: Record<string, unknown> = {}): ResolvedPreset {
  const preset = presetNamed(typed);
  const { name, serviceAccount, policies = [], statements = [] } = preset;
  const values = readValues(preset, given);
  const applies = ({ when, unless }: Switches) => (!when || isSet(values[when])) && !(unless && isSet(values[unless]));
  return {
    name,
    ...(serviceAccount && { serviceAccount }),
    policies: policies.filter(applies).map((policy) => policyArn(policy.name)),
    statements: statements
      .filter(applies)
      .map((one) => ({ ...one, resources: one.resources.flatMap((resource) => fillBlanks(resource, values)) }))
      .filter(({ resources }) => resources.length > 0)
      .map(toStatement),
    ownBoundary: needsOwnBoundary(preset),
  };
}

/** A preset as plain data to print. Every part is there, with the input that turns it on or off. */
export interface PresetOutline extends Pick<Preset, "name" | "description" | "serviceAccount" | "note" | "sources"> {
  with: { name: string; description: string; required: boolean; example?: string; default?: boolean }[];
  needsOneOf: string[];
  policies: (Switches & { arn: string })[];
  /** A list's values are shown as `<name>`. */
  statements: (Switches & { statement: Statement })[];
  exceptions: NonNullable<Preset["exceptions"]>;
}

export function outlinePreset(typed: string): PresetOutline {
  const {
    inputs = {},
    needsOneOf = [],
    policies = [],
    statements = [],
    exceptions = [],
    ...about
  } = presetNamed(typed);
  return {
    ...about,
    with: Object.entries(inputs).map(([name, input]) => ({
      name,
      description: input.description,
      ...(input.type === "flag"
        ? { required: false, default: input.default }
        : { required: input.required ?? false, example: input.of.example }),
    })),
    needsOneOf,
    policies: policies.map(({ name, ...switches }) => ({ ...switches, arn: policyArn(name) })),
    statements: statements.map(({ actions, resources, conditions, ...switches }) => ({
      ...switches,
      statement: toStatement({ actions, resources, conditions }),
    })),
    exceptions,
  };
}
