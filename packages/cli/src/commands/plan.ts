import { presentStatus } from "@lanyard/core/requests";
import { tableName } from "@lanyard/deployment";
import { plan } from "@lanyard/operations/plan";
import { countActions, printChanges } from "../diff.ts";
import { type Call, EXIT } from "../io.ts";
import { presentFinding, printProblems, shortName } from "../present.ts";

export default async function run({ out, connect }: Call<"plan">) {
  const connection = await connect({ needsFile: true, table: "optional" });
  const { hasTable, stage, region } = connection;
  const missing = `There is no table ${tableName(stage)} in ${region}`;
  if (!hasTable) out.warn(`${missing}, so this plan takes it that Lanyard owns nothing yet.`);
  const { changes, refusals, findings, unknown } = await plan(connection, (scope) =>
    out.progress(`Reading ${shortName(out, scope)}`),
  );
  const summary = countActions(changes);

  const problems = { refusals: refusals.map(presentStatus), findings: findings.map(presentFinding) };
  out.json({ changes, summary, ...problems, unknown });
  printChanges(out, changes);
  printProblems(out, refusals, findings);
  out.section("Could not be read, so the plan leaves it out", unknown, () => {
    for (const { scope, message } of unknown) out.line(`  ${shortName(out, scope)}: ${message}`, "red");
  });
  const observed = changes.filter(({ enforced }) => !enforced).length;
  const rest = [
    summary.release > 0 && `, ${summary.release} to release`,
    observed > 0 && `; observe mode holds back ${observed === changes.length ? "all" : observed} of them`,
    unknown.length > 0 && "; there may be more in what could not be read",
  ];
  const counts = `${summary.create} to create, ${summary.update} to update, ${summary.delete} to delete`;
  if (changes.length > 0) out.line(`Plan: ${counts}${rest.filter(Boolean).join("")}.`, "bold");
  else out.line(`No changes${unknown.length > 0 ? " in what could be read" : ""}.`, "bold");
  return changes.length > 0 ? EXIT.changes : unknown.length > 0 ? EXIT.error : EXIT.fine;
}
