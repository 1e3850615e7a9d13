/** OpenTofu with the real AWS provider, which is given a loopback endpoint for every service. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const PREFIX = fileURLToPath(new URL("../../../.servers/opentofu", import.meta.url));

/** The installed provider is filed under Terraform's registry. With -plugin-dir no registry is asked. */
function pluginsFor(directory) {
  const plugins = join(directory, ".terraform-plugins");
  if (!existsSync(plugins)) {
    const [installed, linked] = [join(PREFIX, "plugins/registry.terraform.io"), join(plugins, "registry.opentofu.org")];
    // OpenTofu follows a link only at the platform's folder.
    for (const path of readdirSync(installed, { recursive: true }).filter((path) => path.split("/").length === 4)) {
      mkdirSync(dirname(join(linked, path)), { recursive: true });
      symlinkSync(join(installed, path), join(linked, path));
    }
  }
  return plugins;
}

/** Gives a function that runs `tofu` in the directory, with no Node on its PATH, and throws unless it exits with 0. */
export function tofuIn(directory, endpoint, region) {
  const env = {
    HOME: directory,
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: "testing",
    AWS_SECRET_ACCESS_KEY: "testing",
    AWS_EC2_METADATA_DISABLED: "true",
    CHECKPOINT_DISABLE: "1",
    TF_INPUT: "0",
    TF_CLI_ARGS: "-no-color",
    TF_CLI_ARGS_init: `-plugin-dir=${pluginsFor(directory)}`,
  };
  return async (...args) => {
    const child = spawn(join(PREFIX, "bin/tofu"), args, { cwd: directory, env });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    if (code !== 0) throw new Error(`tofu ${args[0]} ended with ${code}:\n${stdout}${stderr}`);
    return stdout;
  };
}
