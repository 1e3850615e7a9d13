/**
 * Hands the SDK's commands to the sandbox as they are. Encoding, middleware and dynalite are most of the cost of a
 * call, and none of what is being proved.
 */

import * as iam from "@aws-sdk/client-iam";
import { AwsError } from "@lanyard/sandbox";
import { Client } from "@smithy/core/client";
import { memoryTable } from "./memory-table.ts";

const overTheWire = Client.prototype.send;

Client.prototype.send = function (command, ...rest) {
  const { shortcut } = this.config.requestHandler;
  return shortcut ? shortcut(this.config, command) : overTheWire.call(this, command, ...rest);
};

/** IAM's errors have one name on the wire and another in the SDK. */
function asTheSdkWould(error, service) {
  if (!(error instanceof AwsError)) return error;
  const name = service === "iam" && `${error.name}Exception` in iam ? `${error.name}Exception` : error.name;
  return Object.assign(new Error(error.message), { name, $metadata: { httpStatusCode: error.status } });
}

/** Applies to the clients that are made from `sandbox.clientConfig()` from now on. */
export function skipEncoding(sandbox, { dynalite = false } = {}) {
  const table = memoryTable();

  async function shortcut(config, { schema: [, , action], input }) {
    const service = config.defaultSigningName;
    const [{ accessKeyId }, region] = await Promise.all([config.credentials(), config.region()]);
    const call = { service, action, input, region };
    try {
      if (service !== "dynamodb" || dynalite) {
        const result = await sandbox.perform({ ...call, input: JSON.parse(JSON.stringify(input)) }, accessKeyId);
        return { ...structuredClone(result), $metadata: {} };
      }
      const caller = sandbox.callerWith(accessKeyId);
      const write = /Put|Update|Delete|Write/.test(action);
      return await sandbox.dispatch({ ...call, caller, account: caller.account, write }, () => table[action](input));
    } catch (error) {
      throw asTheSdkWould(error, service);
    }
  }

  const clientConfig = sandbox.clientConfig.bind(sandbox);
  sandbox.clientConfig = (who) => {
    const settings = clientConfig(who);
    return { ...settings, requestHandler: { ...settings.requestHandler, shortcut } };
  };
}
