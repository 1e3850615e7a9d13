import { unlessMissing } from "@lanyard/engine/errors";
import type { Runtime } from "@lanyard/engine/runtime";
import { DEPLOYMENT } from "@lanyard/engine/state/fleet";
import { Table } from "@lanyard/engine/state/table";

class NoTable extends Table {
  override get = async () => undefined;
  override getMany = async () => [];
  override query = async () => [];
}

/** For commands that only read: with no table, Lanyard owns nothing yet. */
export async function withOptionalTable(runtime: Runtime): Promise<Runtime> {
  const { table } = runtime;
  const exists = await unlessMissing(table.get(DEPLOYMENT).then(() => true));
  return { ...runtime, table: exists ? table : new NoTable(table.client, table.name) };
}
