import { readFile } from "node:fs/promises";
import type { Plugin } from "esbuild";

/**
 * The SDK's schemas spell keys as `{ [_xN]: … }`. To esbuild a computed key may have side effects, so it keeps the
 * schema of every operation. With the keys written out it keeps only those in use.
 */
export const literalSchemaKeys: Plugin = {
  name: "literal-schema-keys",
  setup({ onLoad }) {
    onLoad({ filter: /@aws-sdk.+schemas_\d+\.js$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      const texts = new Map(
        [...source.matchAll(/^const (_\w+) = ("[^"\\]*");$/gm)].map(([, name, text]) => [name, text]),
      );
      return {
        contents: source.replace(/\[(_\w+)\]:/g, (key, name) => (texts.has(name) ? `${texts.get(name)}:` : key)),
      };
    });
  },
};
