import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { ROOT, textOf } from "../support/manual.ts";
import { packInto, readmeSteps, run } from "../support/real/installed.ts";
import { makeFolder, synth } from "../support/stack/synth.ts";

const SOURCES = {
  "the tarball from npm pack": packInto,
  "a git URL": async () => `git+${pathToFileURL(ROOT)}`,
};

/** Gives what `tsc` finds wrong in the app, with SST's types as `sst install` would put them there. */
async function typeErrorsIn(directory) {
  symlinkSync(join(ROOT, ".sst"), join(directory, ".sst"));
  const compilerOptions = { typeRoots: [join(ROOT, "node_modules/@types")] };
  const tsconfig = { extends: join(ROOT, "stacks/tsconfig.json"), compilerOptions, include: ["*.ts"] };
  writeFileSync(join(directory, "tsconfig.json"), JSON.stringify(tsconfig));
  writeFileSync(
    join(directory, "wrong.ts"),
    'import { Lanyard } from "eks-lanyard/sst";\nnew Lanyard("L", { file: "" });',
  );
  const printed = await run(directory, join(ROOT, "node_modules/.bin/tsc")).catch(({ stdout }) => stdout);
  return printed.trim().split("\n");
}

test.each(Object.keys(SOURCES))(
  "%s installs outside the checkout, runs the demo and deploys with SST",
  async (source) => {
    const directory = await makeFolder();
    const [install, init, deploy] = readmeSteps("sst");
    expect([install, deploy]).toEqual(["npm install ./eks-lanyard-*.tgz sst@4", "npx sst deploy --stage production"]);
    // This checkout's SST runs the app, under Pulumi's mocks.
    await run(directory, "npm", "install", "--no-audit", await SOURCES[source](directory));
    await run(directory, "bash", "-ec", init);

    const stack = await synth(undefined, { project: directory });
    expect(stack.one("Function", "reconcile").handler).toBe("index.handler");
    const built = Object.values(stack.builds).map(({ out }) => existsSync(join(out, "index.mjs")));
    expect(built).toEqual([true, true, true]);
    expect(await typeErrorsIn(directory)).toEqual([expect.stringMatching(/^wrong\.ts.*'file' does not exist/)]);

    const [, schema] = /\$schema=(.+)/.exec(readFileSync(join(directory, "lanyard.yaml"), "utf8"));
    expect(schema).toBe("./node_modules/eks-lanyard/lanyard.schema.json");
    expect(readFileSync(join(directory, schema), "utf8")).toBe(textOf("lanyard.schema.json"));

    const story = await run(directory, "node_modules/.bin/lanyard", "demo");
    expect(story.match(/^\d\./gm)).toEqual(["1.", "2.", "3.", "4.", "5.", "6."]);
    expect(story).toMatch(/Lanyard published \d+ result events/);
  },
);
