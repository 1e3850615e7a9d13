import { renderAccountTemplate } from "@lanyard/operations/templates";
import type { Call } from "../io.ts";

export default async function run({ io, options, connect }: Call<"initAccount">) {
  const { operator = [] } = options;
  io.stdout.write(renderAccountTemplate(await connect({ needsFile: true, table: "unchecked" }), operator));
}
