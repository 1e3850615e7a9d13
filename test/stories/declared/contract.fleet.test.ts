import { Sandbox } from "@lanyard/sandbox";
import { declaredContract } from "../../support/declared-contract.ts";

declaredContract("the sandbox", async () => {
  const sandbox = await Sandbox.start();
  return { client: sandbox.clientConfig(), stop: () => sandbox.close() };
});
