import { presentStatus } from "@lanyard/engine/aws/publish";
import { plan as planFor } from "@lanyard/operations/plan";
import { connect, hasTable } from "../connect.ts";
import { printChanges, tally } from "../diff.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { Output } from "../output.ts";
import { presentFinding, printTroubles, shortName } from "../present.ts";

export default async function plan(io: Io, options: Common) {
  const out = new Output(io);
  const runtime = await connect(io, options, { config: "file", table: "optional" });
  if (!hasTable(runtime))
    out.warn(
      `There is no table ${runtime.table.name} in ${runtime.region}, so this plan takes it that Lanyard owns nothing yet.`,
    );
  const { changes, refusals, findings, unknown } = await planFor(runtime, (scope) =>
    out.progress(`Reading ${shortName(runtime, scope)}`),
  );
  const summary = tally(changes);

  if (options.json) {
    out.json({
      changes,
      summary,
      refusals: refusals.map(presentStatus),
      findings: findings.map(presentFinding),
      unknown,
    });
  } else {
    printChanges(out, runtime, changes);
    printTroubles(out, runtime, refusals, findings);
    out.section("Could not be read, so the plan leaves it out", unknown, () => {
      for (const { scope, message } of unknown) out.line(`  ${shortName(runtime, scope)}: ${message}`, "red");
    });
    const observed = changes.filter(({ enforced }) => !enforced).length;
    const rest = [
      summary.release > 0 && `, ${summary.release} to release`,
      observed > 0 && `; observe mode holds back ${observed === changes.length ? "all" : observed} of them`,
      unknown.length > 0 && "; there may be more in what could not be read",
    ];
    const counts = `${summary.create} to create, ${summary.update} to update, ${summary.delete} to delete`;
    out.line(
      changes.length > 0
        ? `Plan: ${counts}${rest.filter(Boolean).join("")}.`
        : `No changes${unknown.length > 0 ? " in what could be read" : ""}.`,
      "bold",
    );
  }
  return changes.length > 0 ? EXIT.changes : unknown.length > 0 ? EXIT.error : EXIT.fine;
}
