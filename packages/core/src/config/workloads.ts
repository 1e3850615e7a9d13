/** The `workloads` section: a role for a service account on every matching cluster. */

import * as z from "zod";
import { policyOf, policySize, type Statement, statementsOf } from "../documents/iam-policy/document.ts";
import { policyDocument } from "../documents/iam-policy/schema.ts";
import type { ClusterMatch, WorkloadWord } from "../model.ts";
import { parseWords } from "../requests/words.ts";
import { orProblem } from "../typed.ts";
import { choice, clusterMatch, list, matching, mistyped, orElse, parsed, plainly, roleArn, section } from "./fields.ts";
import type { Rule } from "./origin.ts";
import type { Boundary } from "./pod-roles.ts";
import { presetNamed, resolvePreset } from "./presets/resolve.ts";

/** With its preset resolved, so that a release which changes a preset changes the file's digest. */
export interface WorkloadRule extends Rule {
  key: string;
  clusters: ClusterMatch;
  word: WorkloadWord;
  preset?: string;
  policies: string[];
  statements: Statement[];
  targetRole?: string;
  boundary: Boundary;
}

/** IAM's own, for one role. An account may have its quota of attached policies raised from 10 to this. */
const LIMITS = { inlineCharacters: 10_240, policies: 25 };

function exceededLimit({ statements, policies }: Pick<WorkloadRule, "statements" | "policies">) {
  const size = policySize(policyOf(statements));
  if (size > LIMITS.inlineCharacters) {
    return `Its statements have ${size} characters, and IAM's limit is ${LIMITS.inlineCharacters}. Move some to a managed policy.`;
  }
  return policies.length > LIMITS.policies
    ? `It has ${policies.length} policies, and IAM's limit is ${LIMITS.policies}.`
    : undefined;
}

function readServiceAccount(typed: string): WorkloadWord {
  const [word, another] = parseWords("pod", typed);
  return word && "serviceAccount" in word && !another ? word : mistyped("A workload has one service account.");
}

const statements = z
  .unknown()
  .transform((typed, context): Statement[] => {
    if (typed === null || (Array.isArray(typed) && typed.length === 0)) return [];
    const { data, error } = policyDocument("permissions").safeParse({ Statement: typed }, { error: plainly });
    for (const issue of error?.issues ?? []) context.addIssue({ ...issue, path: issue.path.slice(1) });
    return statementsOf(data);
  })
  .meta({ type: ["array", "object"] });

const fields = section({
  clusters: clusterMatch,
  preset: parsed((typed) => presetNamed(typed).name)
    .optional()
    .describe("An add-on's usual service account and permissions. `lanyard presets` lists them."),
  with: orElse(z.record(z.string(), z.unknown()), {}).describe("The preset's values."),
  serviceAccount: parsed(readServiceAccount).optional().describe("<namespace>/<name>. Default: the preset's."),
  method: choice(["pod", "irsa"]).default("pod").describe("Pod Identity, or IRSA."),
  statements: statements.optional().describe("IAM policy statements, besides the preset's."),
  policies: list(matching(/^arn:aws[a-z-]*:iam::(\d{12}|aws):policy\/[\w+=,.@/-]+$/, "the ARN of a policy")).describe(
    "Managed policies to attach.",
  ),
  targetRole: roleArn.optional().describe("A role, in any account, that the pod's role is chained to."),
  boundary: matching(/^([\w+=,.@-]+\/)*[\w+=,.@-]{1,128}$/, "the name of a managed policy")
    .optional()
    .describe("The name of a managed policy in each account. Default: the deployment's own boundary."),
});

const chainingTo = (role: string): Statement => ({
  Effect: "Allow",
  Action: ["sts:AssumeRole", "sts:TagSession"],
  Resource: [role],
});

export const workloadRule = fields.transform((typed, context): Omit<WorkloadRule, "key"> => {
  const refuse = (message: string, ...path: string[]) => {
    context.addIssue({ code: "custom", message, path });
    return z.NEVER;
  };
  const { clusters, method, targetRole, preset: name } = typed;
  if (!name && Object.keys(typed.with).length > 0) return refuse("It applies only to a preset.", "with");
  if (targetRole && method !== "pod") return refuse("It applies only to the method pod.", "targetRole");
  const preset = name ? orProblem(() => resolvePreset(name, typed.with)) : undefined;
  if (preset && "problem" in preset) return refuse(preset.problem);

  const usual = preset?.serviceAccount ? readServiceAccount(preset.serviceAccount) : undefined;
  const word = typed.serviceAccount ?? usual;
  if (!word) return refuse("It needs serviceAccount, as <namespace>/<name>.");
  const own = [...(preset?.statements ?? []), ...(typed.statements ?? [])];
  const policies = [...(preset?.policies ?? []), ...typed.policies];
  // The target role's permissions replace the pod's own, so these would seem to apply and would not.
  if (targetRole && own.length + policies.length > 0) {
    return refuse(
      "The pod gets that role's permissions alone. Leave out preset, statements and policies.",
      "targetRole",
    );
  }
  const permissions = { policies, statements: targetRole ? [chainingTo(targetRole)] : own };
  const tooLarge = exceededLimit(permissions);
  if (tooLarge) return refuse(tooLarge);
  const ownBoundary: Boundary = preset?.ownBoundary ? { preset: preset.name } : "workloads";
  const boundary = typed.boundary ? { named: typed.boundary } : ownBoundary;
  return { clusters, word: { ...word, kind: method }, preset: name, ...permissions, targetRole, boundary };
});
