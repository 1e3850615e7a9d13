import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const PYTHON = fileURLToPath(new URL("../../../.servers/cfn-lint/bin/python", import.meta.url));

// Through its Python API, because conda-forge's `cfn-lint` launcher does not start.
const LINT = `
import json, sys
from cfnlint.api import lint
print(json.dumps([f"{m.rule.id} line {m.linenumber}: {m.message}" for m in lint(sys.stdin.read(), regions=sys.argv[1:])]))
`;

/** cfn-lint's errors and warnings for a CloudFormation template, one text each. Empty when it passes. */
export function lintTemplate(text: string, regions = ["us-east-1"]): string[] {
  return JSON.parse(execFileSync(PYTHON, ["-c", LINT, ...regions], { input: text, encoding: "utf8" }));
}
