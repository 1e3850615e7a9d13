/** `revoke` ends elevations too. It goes straight to the table, as whoever may revoke can. */

import { principalKeyOfArn } from "@lanyard/core";
import { type Elevation, elevationGrants, isOpen, presentElevation } from "@lanyard/core/elevation";
import { grantId } from "@lanyard/core/requests";
import {
  enqueue,
  inParallel,
  type Runtime,
  readCallerArn,
  readLedger,
  saveElevationEnd,
  statusId,
} from "@lanyard/engine";

/** Has the open ones that match ended. Gives them, with the statuses that show them as granted until then. */
export async function endElevations(runtime: Runtime, matches: (elevation: Elevation) => boolean) {
  const open = (await readLedger(runtime)).entries.filter(({ elevation }) => isOpen(elevation) && matches(elevation));
  const by = open.length > 0 ? await readCallerArn(runtime) : "";
  return inParallel(open, async ({ request, elevation }) => {
    const principalKey = principalKeyOfArn(elevation.person.principal) ?? "";
    await saveElevationEnd(runtime, request, by);
    await enqueue(runtime, [{ scope: elevation.cluster, name: principalKey, revokes: true }]);
    const statusIds = elevationGrants(elevation).map((grant) => statusId(grantId(grant)));
    return { elevation: presentElevation({ ...elevation, endedBy: by }), principalKey, statusIds };
  });
}
