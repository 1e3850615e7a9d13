import type { Plan } from "@lanyard/operations/plan";
import { countActions } from "../diff.ts";

/** The plan in one sentence. */
export function summarizePlan({ changes, unknown }: Plan): string {
  if (changes.length === 0) return `No changes${unknown.length > 0 ? " in what could be read" : ""}.`;
  const summary = countActions(changes);
  const observed = changes.filter(({ enforced }) => !enforced).length;
  const rest = [
    summary.release > 0 && `, ${summary.release} to release`,
    observed > 0 && `; observe mode holds back ${observed === changes.length ? "all" : observed} of them`,
    unknown.length > 0 && "; there may be more in what could not be read",
  ];
  const counts = `${summary.create} to create, ${summary.update} to update, ${summary.delete} to delete`;
  return `Plan: ${counts}${rest.filter(Boolean).join("")}.`;
}
