import { shell } from "@lanyard/core";
import { isElevationStatus } from "@lanyard/core/elevation";
import { presentStatus } from "@lanyard/core/requests";
import { explainAccess } from "@lanyard/operations/explain";
import type { Call } from "../io.ts";
import { presentFinding, printFindings, printRequests, shortName, showWord, VIA_NOUNS } from "../present.ts";
import { parsePrincipal } from "../typed.ts";

export default async function run({ out, options, args, connect }: Call<"explain">) {
  const [principal, cluster] = args;
  const ref = parsePrincipal(principal);
  const connection = await connect({ table: cluster ? "optional" : "required" });
  out.progress(`Reading ${cluster ?? "every cluster"}`);
  const explanations = await explainAccess(connection, ref, cluster);
  if (options.json) {
    const clusters = explanations.map(({ requests, findings, ...rest }) => ({
      ...rest,
      requests: requests.map(presentStatus),
      findings: findings.map(presentFinding),
    }));
    return out.json({ principal, clusters });
  }

  if (explanations.length === 0) {
    out.line(`${principal} asks for nothing, and has no entry or row on any cluster that Lanyard knows.`);
    out.line(`To see what it may ask for: ${shell`lanyard explain ${principal}`} <cluster>`);
  }
  for (const [
    index,
    { cluster: arn, requests, others, mayAsk, rules = [], findings, notes },
  ] of explanations.entries()) {
    const name = shortName(out, arn);
    const held = [
      ...requests.filter((one) => one.state === "granted" && !isElevationStatus(one)),
      ...others.filter(({ moot }) => !moot),
    ];
    const verdict =
      [...new Set(held.map(showWord))].join(", ") ||
      (requests.some(isElevationStatus)
        ? "no access of its own"
        : notes.length > 0
          ? "no access that could be read"
          : "no access");
    if (index > 0) out.line();
    out.line(name ? `${name}: ${verdict}` : "Tags that name no cluster", "bold");
    const withoutCluster = requests.map((request) => ({ ...request, cluster: "" }));
    printRequests(out, withoutCluster, { sources: true });
    for (const one of others) {
      const by = one.source ?? `by ${VIA_NOUNS[one.via ?? "entry"]} that Lanyard did not grant`;
      out.line(`  ${shortName(out, one.principal)} ${showWord(one)}: ${by}`, "yellow");
      if (one.note) out.line(`    ${one.note}`);
    }
    for (const { section, origin, words } of rules)
      out.line(
        `  lanyard.yaml ${origin} ${section === "allow" ? "allows" : "grants"} ${words.map(showWord).join(", ")}.`,
      );
    const notYetSaid = findings.filter(({ reason }) => !requests.some((request) => request.reason === reason));
    printFindings(out, notYetSaid);
    for (const note of notes) out.line(`  ${note}`, "yellow");
    if (requests.length === 0) out.line("  No tag or standing grant asks for anything here.");

    if (others.some(({ owner }) => owner === "lanyard")) continue;
    const allowed = mayAsk.map((one) => showWord(one) + (one.maxDuration ? ` (for up to ${one.maxDuration})` : ""));
    const isStuck = requests.length === 0 || requests.some(({ reason }) => reason === "NotAllowed");
    const couldHaveMore = mayAsk.some((one) => !held.map(showWord).includes(showWord(one)));
    if (!isStuck && !(cluster && couldHaveMore)) continue;
    if (allowed.length === 0) {
      out.line("  No allow rule covers it. Add one, or a standing grant, to lanyard.yaml.");
    } else {
      const end = mayAsk.every(({ maxDuration }) => maxDuration) ? ` --for ${mayAsk[0]?.maxDuration}` : "";
      out.line(`  The rules allow ${allowed.join(", ")}.`);
      out.line(`  Ask with: ${shell`lanyard grant ${principal} ${name}`} <words>${end}`);
    }
  }
}
