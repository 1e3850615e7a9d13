import { listElevations } from "@lanyard/operations/elevations";
import { connectAsRequester, STATE_COLOURS } from "../elevation.ts";
import type { Call } from "../io.ts";
import { shortName } from "../present.ts";

export default async function run(call: Call<"listElevations">) {
  const { out } = call;
  const elevations = await listElevations(await connectAsRequester(call));
  out.json({ elevations });
  if (elevations.length === 0) return out.line("There are none of yours, and none for you to approve.");
  out.table(
    ["ID", "STATE", "PERSON", "CLUSTER", "ACCESS", "FOR", "UNTIL", "APPROVER", "REASON", "NOTE"],
    elevations.map((one) => [
      one.id,
      [STATE_COLOURS[one.state], one.state],
      one.person,
      shortName(out, one.cluster),
      one.access.join(" "),
      one.duration,
      one.state === "granted" ? one.until : undefined,
      one.approver,
      one.reason,
      one.message,
    ]),
  );
}
