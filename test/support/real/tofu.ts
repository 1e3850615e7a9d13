import { tofuIn } from "./opentofu.ts";

/** Initialises the world's directory, which holds the .tf files, and gives a function that runs `tofu` on its sandbox. */
export async function startTofu({ directory, sandbox }) {
  const tofu = tofuIn(directory, sandbox.endpoint, sandbox.region);
  await tofu("init");
  return tofu;
}
