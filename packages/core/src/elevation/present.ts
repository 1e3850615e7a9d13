import { digest } from "../digest.ts";
import { formatWord } from "../requests/words.ts";
import { formatDuration, formatTime } from "../time.ts";
import type { Elevation } from "./types.ts";

/** An elevation as result events, the history and `--json` show it. */
export const presentElevation = (elevation: Elevation) => ({
  id: elevation.id,
  state: elevation.state,
  person: elevation.person.name,
  principal: elevation.person.principal,
  cluster: elevation.cluster,
  access: elevation.access.map(formatWord),
  duration: formatDuration(elevation.duration),
  reason: elevation.reason,
  approver: elevation.approver?.name,
  deniedBy: elevation.deniedBy,
  endedBy: elevation.endedBy,
  cause: elevation.cause,
  message: elevation.message,
  username: elevation.username,
  requestedAt: formatTime(elevation.requestedAt),
  until: elevation.until === undefined ? undefined : formatTime(elevation.until),
});

export type ShownElevation = ReturnType<typeof presentElevation>;

/** What an approver is shown, and so what an approval is for. */
export const digestOfTerms = ({ id, person, principal, cluster, access, duration, reason }: ShownElevation): string =>
  digest(id, person, principal, cluster, access, duration, reason);

/** Who, why and on whose word. */
export function describeElevation({ person, reason, approver }: Elevation): string {
  const approval = approver ? `, approved by ${approver.name}` : "";
  return `For ${person.name} alone${approval}: ${JSON.stringify(reason)}`;
}
