import type { Finding } from "@lanyard/core/requests";
import { CLUSTER } from "../cluster/site.ts";
import { DECLARED } from "../declared/made.ts";
import { APPROVAL_LIFE, approvalKey } from "../pass/approval.ts";
import { commit } from "../pass/commit.ts";
import type { Runtime } from "../runtime.ts";
import { wake } from "../state/jobs.ts";
import { ttlAt } from "../state/table.ts";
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
