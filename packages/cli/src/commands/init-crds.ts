import { renderDefinitions } from "@lanyard/operations/manifests";
import type { Call } from "../io.ts";

export default async function run({ io, options }: Call<"initCrds">) {
  io.stdout.write(renderDefinitions(options));
}
