import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { loopbackCertificate } from "@lanyard/sandbox";
import { tokenFor } from "../kubernetes-client.ts";

export const BIN = fileURLToPath(new URL("../../../.servers/kubernetes/bin/", import.meta.url));

export function kubeconfigOf(server, certificate, token) {
  const name = "test";
  const cluster = { server, "certificate-authority-data": Buffer.from(certificate).toString("base64") };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  });
}

/** Runs stock kubectl as `{ role }` or `{ user }`. Each run signs in anew, because a server caches a token's identity. */
export async function kubectl(world, name, who, command, input = "") {
  const home = mkdtempSync(join(world.directory, "kubectl-"));
  const kubeconfig = join(home, "config");
  const { cert } = await loopbackCertificate();
  writeFileSync(kubeconfig, kubeconfigOf(world.cluster(name).shown.endpoint, cert, await tokenFor(world, name, who)));
  const child = spawn(join(BIN, "kubectl"), [`--kubeconfig=${kubeconfig}`, ...command.split(" ")], {
    env: { HOME: home },
  });
  child.stdin.end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { code, stdout, stderr };
}
