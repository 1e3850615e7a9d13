import { parseArn } from "@lanyard/core";
import type { Pass } from "../converge/pass.ts";
import { readAccountList, saveAccountList } from "../state/organization.ts";
import { readGrantedAccess } from "./left-behind.ts";

/**
 * Whoever recovers may be unable to assume a role that the functions can, so that an enrolled account looks pending.
 * A recovered claim that holds a principal's id shows that its account was enrolled, and it must not lose that access.
 */
export async function recoverEnrolments({ runtime, records }: Pass): Promise<void> {
  const list = await readAccountList(runtime);
  for (const { principal, principalId } of await readGrantedAccess(runtime)) {
    const entry = list.accounts[parseArn(principal)?.account ?? ""];
    if (principalId && entry?.state === "pending") entry.state = "enrolled";
  }
  await saveAccountList(records, list);
}
