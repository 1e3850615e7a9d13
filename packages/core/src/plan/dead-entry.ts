import type { Principal } from "../model.ts";
import type { Mark } from "./mark.ts";

export const DEAD_ENTRY = "It was made for an earlier principal of this name, so it admits no one.";

/**
 * EKS ties an entry to its principal's unique id, and does not show which. A mark has the id. Without one, a
 * principal that is newer than the entry cannot be the one that it was made for.
 */
export function isDeadEntry(
  entry: { createdAt?: number; mark?: Mark },
  principal: Pick<Principal, "id" | "createdAt">,
): boolean {
  if (entry.mark?.principalId && principal.id) return entry.mark.principalId !== principal.id;
  return entry.createdAt !== undefined && entry.createdAt < (principal.createdAt ?? 0);
}
