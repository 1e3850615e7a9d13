import { CLUSTER } from "@lanyard/engine/cluster/site";
import { DECLARED } from "@lanyard/engine/declared/made";
import { APPROVAL_LIFE, approvalKey } from "@lanyard/engine/pass/approval";
import { commit } from "@lanyard/engine/pass/commit";
import { accountScope } from "@lanyard/engine/runtime";
import { wake } from "@lanyard/engine/state/jobs";
import { ttlAt } from "@lanyard/engine/state/table";
import { type Connection, RUNTIME } from "./connection.ts";
import { withLease } from "./leased.ts";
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
    await withLease(runtime, scope, async (pass) => {
      pass.record({ type: "approval", finding, by: pass.actorFor(CLUSTER) ?? "" });
      await commit(pass);
      await pass.put({ ...approvalKey(scope, approval), data: { at: pass.now }, ttl: ttlAt(pass.now + APPROVAL_LIFE) });
    });
    await wake(runtime, [{ scope, name: scope.endsWith(":root") ? DECLARED : CLUSTER }]);
  }
  return { approved, waiting: held.filter((finding) => !approved.includes(finding)) };
}
