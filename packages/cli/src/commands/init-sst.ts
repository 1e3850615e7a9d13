import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { UserError } from "@lanyard/core";
import { DEFAULT_CONFIG } from "../files.ts";
import type { Call } from "../io.ts";
import { portablePath, writeNewFile, writeStarterIfMissing } from "../setup/starter-file.ts";

const APP_FILE = "sst.config.ts";

const componentLines = (file: string) => [
  'const { Lanyard } = await import("eks-lanyard/sst");',
  `new Lanyard("Lanyard", { config: ${JSON.stringify(file)} });`,
];

const appWith = (lines: string[]) => `/// <reference path="./.sst/platform/config.d.ts" />

export default $config({
  app: () => ({ name: "lanyard", home: "aws", removal: "remove" }),
  async run() {
    ${lines.join("\n    ")}
  },
});
`;

export default async function run({ io, out, options }: Call<"initSst">) {
  const { config: file = DEFAULT_CONFIG, json } = options;
  const lines = componentLines(portablePath(io.cwd, resolve(io.cwd, file)));
  if (existsSync(resolve(io.cwd, APP_FILE))) {
    const advice = `${APP_FILE} exists already, and is left as it is. Add this to its run():`;
    throw new UserError([advice, ...lines].join("\n  "));
  }
  const written = [...(await writeStarterIfMissing(io, file)), APP_FILE];
  await writeNewFile(io, APP_FILE, appWith(lines));
  if (json) return out.json({ written });
  out.line(`Wrote ${written.join(", ")}.`);
  out.line("Next: `npx sst deploy --stage production`, with sst 4 and eks-lanyard installed in this folder.");
}
