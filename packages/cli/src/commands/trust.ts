import { UserError, type WorkloadWord } from "@lanyard/core";
import { parseWords } from "@lanyard/core/requests";
import { renderTrust } from "@lanyard/operations/templates";
import type { Call } from "../io.ts";

export default async function run({ io, options, args, connect }: Call<"trust">) {
  const [cluster, workload] = args;
  const { irsa, policy = [] } = options;
  const format = options.json ? "json" : options.format;
  const [word, another] = parseWords(irsa ? "irsa" : "pod", workload) as WorkloadWord[];
  if (!word || another) throw new UserError(`"${workload}" must be one <namespace>/<service account>.`);
  const policies = policy.flatMap((typed) => typed.trim().split(/,\s*(?=arn:)/));
  const stray = policies.find((arn) => !/^arn:aws[a-z-]*:iam::(aws|\d{12}):policy\/\S+$/.test(arn));
  if (stray !== undefined) throw new UserError(`--policy "${stray}" is not a managed policy's ARN.`);
  if (policy.length > 0 && format === "json") {
    throw new UserError("--policy needs a whole role: add --format cloudformation or --format terraform.");
  }

  io.stdout.write(await renderTrust(await connect({ table: "optional" }), { cluster, word, format, policies }));
}
