import type { Finding } from "@lanyard/core/requests";
import { CLUSTER } from "@lanyard/engine/cluster/site";
import { DECLARED } from "@lanyard/engine/declared/made";
import { APPROVAL_LIFE, approvalKey } from "@lanyard/engine/pass/approval";
import { commit } from "@lanyard/engine/pass/commit";
import type { Runtime } from "@lanyard/engine/runtime";
import { wake } from "@lanyard/engine/state/jobs";
import { ttlAt } from "@lanyard/engine/state/table";
import { underLease } from "./leased.ts";

/** Accepts exactly what each finding describes. If that has changed since, the approval matches nothing. */
export async function approve(runtime: Runtime, findings: Finding[]): Promise<void> {
  for (const finding of findings) {
    const { scope, approval } = finding;
    if (!approval) continue;
    await underLease(runtime, scope, async (pass) => {
      pass.record({ type: "approval", finding, by: pass.actorFor(CLUSTER) ?? "" });
      await commit(pass);
      await pass.put({ ...approvalKey(scope, approval), data: { at: pass.now }, ttl: ttlAt(pass.now + APPROVAL_LIFE) });
    });
    await wake(runtime, [{ scope, name: scope.endsWith(":root") ? DECLARED : CLUSTER }]);
  }
}
