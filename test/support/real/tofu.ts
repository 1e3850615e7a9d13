/** OpenTofu with the real AWS provider, working on the sandbox. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const PREFIX = fileURLToPath(new URL("../../../.servers/opentofu", import.meta.url));

/** Initialises the world's directory, which holds the .tf files, and gives a function that runs `tofu` there. */
export async function startTofu(world) {
  const { endpoint, region } = world.sandbox;
  const settings = {
    aws: { region, skip_metadata_api_check: true, endpoints: { iam: endpoint, sts: endpoint, eks: endpoint } },
  };
  world.write("sandbox.tf.json", JSON.stringify({ provider: settings }));
  // The installed provider is filed under Terraform's registry, and with -plugin-dir no registry is asked.
  const required_providers = { aws: { source: "registry.terraform.io/hashicorp/aws" } };
  world.write("source_override.tf.json", JSON.stringify({ terraform: { required_providers } }));
  const env = {
    HOME: world.directory,
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: "testing",
    AWS_SECRET_ACCESS_KEY: "testing",
    AWS_EC2_METADATA_DISABLED: "true",
    CHECKPOINT_DISABLE: "1",
    TF_INPUT: "0",
    TF_CLI_ARGS: "-no-color",
  };

  /** Throws unless it exits with 0. */
  async function tofu(...args) {
    const child = spawn(join(PREFIX, "bin/tofu"), args, { cwd: world.directory, env });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    if (code !== 0) throw new Error(`tofu ${args[0]} ended with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }
  await tofu("init", `-plugin-dir=${join(PREFIX, "plugins")}`);
  return tofu;
}
