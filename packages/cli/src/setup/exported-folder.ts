/** Writes a folder of generated files, and replaces only what an earlier export wrote. */

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { UserError } from "@lanyard/core";

type Content = string | Uint8Array;

/** Each exported file's checksum and path, one to a line. */
const MANIFEST = ".lanyard-export";

/** What Terraform or the Finder leaves in a folder. */
const LEFT_ALONE = /^(\.terraform.*|terraform\.tfstate.*|\.DS_Store)$/;

/** Whichever line ending Git has given it. */
const checksum = (content: Content) =>
  createHash("sha256").update(Buffer.from(content).toString("latin1").replaceAll("\r\n", "\n")).digest("hex");

function* filesUnder(root: string, folder = ""): Generator<string> {
  for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
    const path = folder + entry.name;
    if (path === MANIFEST || LEFT_ALONE.test(entry.name)) continue;
    if (entry.isDirectory()) yield* filesUnder(root, `${path}/`);
    else yield path;
  }
}

function readManifest(root: string): Map<string, string> {
  const text = existsSync(join(root, MANIFEST)) ? readFileSync(join(root, MANIFEST), "utf8") : "";
  return new Map([...text.matchAll(/^(\w+) {2}(.+)$/gm)].map(([, sum = "", path = ""]) => [path, sum]));
}

/** The files of an earlier export. Throws `UserError` at the first that is anything else. */
function replaceableFiles(root: string, shownAs: string, sums: Map<string, string>): string[] {
  if (!existsSync(root)) return [];
  if (!statSync(root).isDirectory()) throw new UserError(`${shownAs} is a file, and --out must be a folder.`);
  const exported = readManifest(root);
  const found: string[] = [];
  for (const path of filesUnder(root)) {
    // An export that was cut short has left files that no manifest lists.
    const known = [exported.get(path), sums.get(path)];
    const isOurs = known.some(Boolean) && known.includes(checksum(readFileSync(join(root, path))));
    if (!isOurs) {
      throw new UserError(
        exported.has(path)
          ? `${join(shownAs, path)} has been edited since it was exported, so nothing was written. Delete it to have it written again.`
          : `${shownAs} holds ${path}, which no export wrote, so nothing was written. Give --out a folder of its own.`,
      );
    }
    found.push(path);
  }
  return found;
}

export function writeExportedFolder(root: string, shownAs: string, files: Record<string, Content>): void {
  const sums = new Map(Object.entries(files).map(([path, content]) => [path, checksum(content)]));
  for (const path of replaceableFiles(root, shownAs, sums)) rmSync(join(root, path));
  const manifest = [...sums].map(([path, sum]) => `${sum}  ${path}\n`).join("");
  for (const [path, content] of Object.entries({ ...files, [MANIFEST]: manifest })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}
