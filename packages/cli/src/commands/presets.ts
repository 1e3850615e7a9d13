import { outlinePreset, PRESETS, type PresetOutline } from "@lanyard/core/config";
import { stringify } from "yaml";
import type { Call } from "../io.ts";
import type { Output } from "../output.ts";

function printList(out: Output) {
  const presets = PRESETS.map(({ name }) => outlinePreset(name));
  out.json({ presets });
  out.table(
    ["PRESET", "SERVICE ACCOUNT", "NEEDS"],
    presets.map(({ name, serviceAccount, needsOneOf, with: inputs }) => {
      const required = inputs.flatMap((input) => (input.required ? input.name : []));
      return [name, serviceAccount, [...required, needsOneOf.join(" or ")].filter(Boolean).join(", ")];
    }),
  );
  out.line();
  out.line("To see one's policy: lanyard presets <name>", "dim");
}

function describeSwitches({ when, unless }: { when?: string; unless?: string }): string {
  return [when && `with ${when}`, unless && `without ${unless}`].filter(Boolean).join(", ");
}

function printPreset(out: Output, preset: PresetOutline) {
  const { name, description, serviceAccount, note, with: inputs, needsOneOf, policies, statements } = preset;
  out.json({ preset });
  out.line(name, "bold");
  out.line(description);
  out.line(`Service account: ${serviceAccount ?? "none is usual, so set serviceAccount"}`);
  if (note) out.line(note, "yellow");
  out.line();

  out.section("with", inputs, () => {
    for (const input of inputs) {
      const remarks = [
        input.required && "required",
        needsOneOf.includes(input.name) && `give ${needsOneOf.join(" or ")}`,
        input.default !== undefined && `default: ${input.default}`,
        input.example && `such as ${input.example}`,
      ];
      out.line(`  ${input.name}: ${input.description} (${remarks.filter(Boolean).join("; ")})`);
    }
  });
  out.section("Managed policies", policies, () => {
    for (const policy of policies) {
      const only = describeSwitches(policy);
      out.line(`  ${policy.arn}${only && ` (only ${only})`}`);
    }
  });
  out.section("Statements", statements, () => {
    for (const { statement, ...switches } of statements) {
      if (describeSwitches(switches)) out.line(`  # Only ${describeSwitches(switches)}`, "dim");
      const text = stringify([statement], { lineWidth: 0, aliasDuplicateObjects: false });
      for (const line of text.trimEnd().split("\n")) out.line(`  ${line}`);
    }
  });
  out.section("Changes to IAM that its boundary lets through", preset.exceptions, () => {
    for (const { actions, resource, why } of preset.exceptions)
      out.line(`  ${actions.join(", ")} on ${resource}: ${why}`);
  });
  out.line("Taken from", "bold");
  for (const { document, version } of preset.sources) out.line(`  ${document} (${version})`);
}

export default async function run({ out, args: [name] }: Call<"presets">) {
  if (name === undefined) printList(out);
  else printPreset(out, outlinePreset(name));
}
