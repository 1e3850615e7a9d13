/** moto, an imitation of AWS that shares nothing with the sandbox, on a loopback port. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const PYTHON = fileURLToPath(new URL("../../../.servers/moto/bin/python", import.meta.url));

// It takes any free port, says which, and ends when its parent does.
const SERVE = `
import logging, sys
from moto.awslambda.models import LambdaBackend
import flask
from moto.server import ThreadedMotoServer
# It would run a queue's function in Docker. This way each message stays in its queue.
LambdaBackend.send_sqs_batch = lambda *_: False
# Where moto names no type, Flask calls its answer a web page. AWS never does, and Lanyard refuses one.
flask.Response.default_mimetype = "application/octet-stream"
logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
server.stop()
`;

/**
 * The endpoint of a cluster made here is an invented outside host. Give Lanyard `kubernetesApi: false` for any such
 * cluster, so that it is never called. AWS's managed policies add seconds to the first IAM call after each reset.
 */
export async function startMoto({ managedPolicies = false, manyAccounts = false, account = "111122223333" } = {}) {
  const region = "us-east-1";
  const server = spawn(PYTHON, ["-c", SERVE], {
    env: {
      // Given an account, moto puts every call in it, whatever role was assumed.
      ...(!manyAccounts && { MOTO_ACCOUNT_ID: account }),
      MOTO_IAM_LOAD_MANAGED_POLICIES: String(managedPolicies),
      AWS_EC2_METADATA_DISABLED: "true",
    },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(server, "exit");
  const [port] = await Promise.race([
    once(createInterface(server.stdout), "line"),
    exited.then(([code]) => Promise.reject(new Error(`moto ended with ${code} before it was ready.`))),
  ]);
  const endpoint = `http://127.0.0.1:${port}`;
  const credentials = { accessKeyId: "testing", secretAccessKey: "testing" };
  return {
    account: manyAccounts ? "123456789012" : account,
    endpoint,
    /** Settings for an SDK client, and for the command's `io.client`. */
    client: { endpoint, region, credentials },
    /** The same for a program. */
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_EC2_METADATA_DISABLED: "true",
    },
    /** Forgets every resource. */
    async reset() {
      const { ok, status } = await fetch(`${endpoint}/moto-api/reset`, { method: "POST" });
      if (!ok) throw new Error(`moto answered ${status} to a reset.`);
    },
    async stop() {
      server.kill();
      await exited;
    },
  };
}
