import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { REMEDIES, UserError } from "@lanyard/core";
import { formatProblem } from "@lanyard/core/config";
import { validateManifests } from "@lanyard/operations/manifests";
import { readConfig, readYamlFile } from "../files.ts";
import { type Call, EXIT, type Io } from "../io.ts";
import { count } from "../output.ts";
import { STATE_COLOURS } from "../present.ts";

/** A folder stands for the manifests in it, at any depth. */
async function filesAt({ cwd }: Io, path: string): Promise<string[]> {
  if (path === "-") return ["/dev/stdin"];
  const found = await stat(resolve(cwd, path)).catch(() => undefined);
  if (!found?.isDirectory()) return [path];
  const names = await readdir(resolve(cwd, path), { recursive: true });
  return names.flatMap((name) => (/\.(ya?ml|json)$/i.test(name) ? join(path, name) : [])).sort();
}

function parseTag(typed: string): [key: string, value: string] {
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(typed) ?? [];
  if (!key) throw new UserError(`--tag "${typed}" is not <key>=<value>.`);
  return [key, value];
}

export default async function run({ io, out, options, args: [paths] }: Call<"validate">, cluster: string) {
  if (paths.length === 0) throw new UserError("Name the manifests to check: files, folders, or - for standard input.");
  const { config } = await readConfig(io, options.config);
  const files = [];
  for (const file of new Set((await Promise.all(paths.map((path) => filesAt(io, path)))).flat())) {
    files.push({ file, text: await readYamlFile(io, file) });
  }
  const tags = Object.fromEntries((options.tag ?? []).map(parseTag));
  const answers = validateManifests(config, files, { ...options, cluster, tags });

  // What a pending one refers to may be in the cluster already.
  const refused = answers.filter(({ state }) => state !== "granted" && state !== "pending");
  out.json({
    cluster,
    valid: refused.length === 0,
    resources: answers.map((one) => ({ ...one, next: REMEDIES[one.reason] })),
  });
  for (const { file, line, resource, state, reason, message } of answers) {
    const answer = state === "granted" ? "allowed" : `${state} (${reason}). ${message}`;
    out.line(
      formatProblem(file, { line, message: resource ? `${resource}: ${answer}` : message }),
      STATE_COLOURS[state],
    );
  }
  out.line(
    `Checked ${count(answers.length, "resource")} in ${count(files.length, "file")} for ${cluster}: ${refused.length} refused.`,
  );
  return refused.length > 0 ? EXIT.error : EXIT.fine;
}
