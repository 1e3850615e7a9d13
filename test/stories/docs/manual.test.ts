import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { jsonSchema, loadConfig } from "@lanyard/core/config";
import { readClusterTags, readPrincipalTags } from "@lanyard/core/requests";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { blocksOf, filesIn, PAGES, ROOT, textOf } from "../../support/manual.ts";

const schema = jsonSchema();

function keysIn(node) {
  if (typeof node !== "object" || node === null) return [];
  return [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysIn)];
}

const anchorsOf = (page) =>
  [...textOf(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe.each(PAGES)("%s", (page) => {
  test("has only valid YAML, and links and npm scripts that exist", () => {
    for (const block of blocksOf(page, "yaml")) {
      const documents = parseAllDocuments(block);
      expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
      const keys = Object.keys(documents[0].toJS());
      if (keys.some((key) => key in schema.properties))
        expect(() => loadConfig(keys.includes("version") ? block : `version: 1\n${block}`)).not.toThrow();
    }

    const links = [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    const broken = links.filter(([, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);

    const scripts = [...textOf(page).matchAll(/npm run ([\w:]+)/g)].map(([, name]) => name);
    expect(Object.keys(JSON.parse(textOf("package.json")).scripts)).toEqual(expect.arrayContaining(scripts));
  });
});

test("the README lists every page of the manual", () => {
  expect(filesIn("docs", ".md").filter((page) => !textOf("README.md").includes(`](${page})`))).toEqual([]);
});

test("each tag in the manual's tables can be read", () => {
  const rows = ["README.md", "docs/reference/tags.md"].flatMap((page) => [
    ...textOf(page).matchAll(/^\| `(lanyard\/\S+)` [|=] `(.+?)`/gm),
  ]);
  const read = rows.map(([, key, value]) =>
    (/^lanyard\/(grant|oidc)/.test(key) ? readClusterTags : readPrincipalTags)({ [key]: value }),
  );
  expect(rows.length).toBeGreaterThan(10);
  expect(JSON.stringify(read)).not.toContain('"problem"');
});

test("the manual names every key of lanyard.yaml", () => {
  const { iam, ...rest } = schema.properties;
  const missingFrom = (page, properties) =>
    // Keys with a capital are those of IAM's policy language.
    keysIn({ properties }).filter((key) => /^[a-z]/.test(key) && !new RegExp(`\\b${key}\\b`).test(textOf(page)));
  expect(missingFrom("docs/reference/configuration.md", rest)).toEqual([]);
  expect(missingFrom("docs/reference/declared-iam.md", { iam })).toEqual([]);
});

test("lanyard.schema.json is what `npm run schema` writes", () => {
  expect(JSON.parse(textOf("lanyard.schema.json"))).toEqual(schema);
});

test.each(["lanyard.yaml", ...filesIn("examples", "lanyard.yaml")])("%s is valid", (file) => {
  expect(() => loadConfig(textOf(file))).not.toThrow();
});
