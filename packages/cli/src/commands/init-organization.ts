import { renderStackSet } from "@lanyard/operations/templates";
import type { Call } from "../io.ts";

export default async function run({ io, options: { operator = [], format }, connect }: Call<"initOrganization">) {
  io.stdout.write(renderStackSet(await connect({ needsFile: true, table: "unchecked" }), operator, format));
}
