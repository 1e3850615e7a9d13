import { policyForRequesters } from "@lanyard/operations/elevations";
import { connectAsRequester } from "../elevation.ts";
import type { Call } from "../io.ts";

export default async function run(call: Call<"initRequester">) {
  const { io, out } = call;
  const requester = await connectAsRequester(call);
  const { region, stage } = requester.connection;
  io.stdout.write(`${JSON.stringify(policyForRequesters(requester), null, 2)}\n`);
  out.warn("Add this policy to the permission sets or groups that ask for and approve elevations.");
  out.warn("They point the command at Lanyard with --account, --region and --stage, or with:");
  out.warn(`export LANYARD_ACCOUNT=${requester.account} AWS_REGION=${region} LANYARD_STAGE=${stage}`);
}
