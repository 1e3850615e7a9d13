import { digest } from "@lanyard/core";
import { DEPLOYMENT, type DeploymentRecord } from "../state/fleet.ts";
import type { Key } from "../state/table.ts";
import type { Pass } from "./pass.ts";

/** An approval is for the change under review, not for the same change made again later. */
export const APPROVAL_LIFE = 86_400_000;

export const approvalKey = (scope: string, token: string): Key => ({ pk: scope, sk: `approval#${token}` });

export async function isApproved(pass: Pass, token: string): Promise<boolean> {
  const item = await pass.runtime.table.get<{ at: number }>(approvalKey(pass.scope, token));
  return item !== undefined && pass.now < item.data.at + APPROVAL_LIFE;
}

/**
 * Whether removals that a change of configuration causes must wait for `lanyard approve`. An approval covers what is
 * overruled under this `fingerprint` of the configuration, until the next deploy.
 */
export async function holdRemovals(
  pass: Pass,
  subject: string,
  removals: string[],
  fingerprint: string,
): Promise<boolean> {
  const { maxRemovals } = pass.runtime.config.sweep;
  if (removals.length <= maxRemovals) return false;
  const deployed = await pass.runtime.table.get<DeploymentRecord>(DEPLOYMENT);
  const approval = digest("removals", fingerprint, deployed?.data.at);
  if (await isApproved(pass, approval)) return false;

  const sample = removals.toSorted().slice(0, 5).join(", ") + (removals.length > 5 ? ", …" : "");
  const message = `${removals.length} removals exceed maxRemovals (${maxRemovals}): ${sample}.`;
  pass.find(subject, pass.scope, { reason: "RemovalHeld", message, approval });
  if (!pass.dry) pass.runtime.observer.count("HeldRemovals", removals.length);
  return true;
}
