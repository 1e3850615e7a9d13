import { parseClusterArn, UserError, type WorkloadWord } from "@lanyard/core";
import { exportTrust, providerArn, type TRUST_FORMATS, type TrustNeed } from "@lanyard/core/documents";
import { formatSelector, formatTagKey, formatTagValue, parseWords } from "@lanyard/core/requests";
import { describeCluster } from "@lanyard/engine/aws/eks";
import { locateCluster } from "@lanyard/operations/locate";
import { connect } from "../connect.ts";
import type { Common, Io } from "../io.ts";

type Options = Common & { irsa?: boolean; format: (typeof TRUST_FORMATS)[number]; policy?: string[] };

export default async function trust(io: Io, options: Options, cluster: string, workload: string) {
  const { irsa, policy = [] } = options;
  const format = options.json ? "json" : options.format;
  const kind = irsa ? "irsa" : "pod";
  const [word, another] = parseWords(kind, workload) as WorkloadWord[];
  if (!word || another) throw new UserError(`"${workload}" must be one <namespace>/<service account>.`);
  const policies = policy.flatMap((typed) => typed.trim().split(/,\s*(?=arn:)/));
  const stray = policies.find((arn) => !/^arn:aws[a-z-]*:iam::(aws|\d{12}):policy\/\S+$/.test(arn));
  if (stray !== undefined) throw new UserError(`--policy "${stray}" is not a managed policy's ARN.`);
  if (policy.length > 0 && format === "json") {
    throw new UserError("--policy needs a whole role: add --format cloudformation or --format terraform.");
  }

  const runtime = await connect(io, options, { table: "optional" });
  const arn = await locateCluster(runtime, cluster);
  const { account = "", region, name } = parseClusterArn(arn) ?? {};
  const place = { cluster: arn, namespace: word.namespace, serviceAccount: word.serviceAccount };
  let need: TrustNeed = { ...place, kind: "pod", sessionTags: true };
  if (irsa) {
    const found = await describeCluster(runtime.aws, arn);
    if (!found) throw new UserError(`There is no cluster ${arn}.`);
    if (!found.issuer) throw new UserError(`${name} has no OIDC issuer yet. Wait until it is ACTIVE.`);
    need = { ...place, kind: "irsa", provider: providerArn(runtime.partition, account, found.issuer) };
  }
  // With the region, the tag asks for no cluster but the one that the trust names.
  const key = formatTagKey(kind, formatSelector({ region, name }));
  const tags = format === "json" ? undefined : { [key]: formatTagValue([word]) };
  io.stdout.write(exportTrust(need, format, { policies, tags }));
}
