import type { Verdict } from "@lanyard/core";
import type { TrustRequest, Workload } from "@lanyard/core/plan";
import type { Outcome } from "../converge/outcome.ts";
import type { Grantee } from "./grantee.ts";

/** One service account's way to one role, as far as a pass has got with it. */
export interface WorkloadAccess {
  grantee: Grantee;
  workload: Workload;
  trust: TrustRequest;
  /** Why a pod would not work yet, whatever is written. */
  waiting?: Verdict;
  /** A trust statement would name a provider that may not exist. */
  lacksProvider?: boolean;
  /** Of its association or annotation. */
  outcome?: Outcome<unknown>;
}
