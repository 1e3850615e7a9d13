import { accountScope, CLUSTER, commit, DECLARED, enqueue, runCommandPass, saveApproval } from "@lanyard/engine";
import { type Connection, RUNTIME } from "./connection.ts";
import { resolveCluster } from "./resolve.ts";
import { readFleetStatus } from "./status.ts";

type Chosen = { cluster?: string; iam?: boolean; all?: boolean };

/** Accepts exactly what each finding describes. If that has changed since, the approval matches nothing. */
export async function approve({ [RUNTIME]: runtime }: Connection, chosen: Chosen) {
  const scopes = [
    chosen.cluster && (await resolveCluster(runtime, chosen.cluster)),
    chosen.iam && accountScope(runtime, runtime.account),
  ];
  const held = (await readFleetStatus(runtime)).findings.filter(({ approval }) => approval);
  const approved = held.filter(({ scope }) => chosen.all || scopes.includes(scope));
  for (const finding of approved) {
    const { scope, approval } = finding;
    if (!approval) continue;
    await runCommandPass(runtime, scope, async (pass) => {
      pass.history.add({ type: "approval", finding, by: pass.history.caller ?? "" });
      await commit(pass);
      await saveApproval(pass.records, approval, pass.now);
    });
    await enqueue(runtime, [{ scope, name: scope.endsWith(":root") ? DECLARED : CLUSTER }]);
  }
  return { approved, waiting: held.filter((finding) => !approved.includes(finding)) };
}
