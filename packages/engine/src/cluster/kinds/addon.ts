import {
  type AddonStatus,
  CreateAddonCommand,
  DeleteAddonCommand,
  DescribeAddonCommand,
  UntagResourceCommand,
} from "@aws-sdk/client-eks";
import { pending } from "@lanyard/core";
import { MARK_KEY, parseMark } from "@lanyard/core/plan";
import { markTag } from "../../aws/iam.ts";
import { ABSENT, eachStep } from "../../converge/kind.ts";
import { Blocked, isNamed, unlessMissing, WriteConflict } from "../../errors.ts";
import { CLUSTER } from "../../state/jobs.ts";
import type { ClusterKind, KindContext } from "./kind.ts";

export const AGENT = "eks-pod-identity-agent";

export interface AddonSpec {
  /** Never desired. */
  status?: AddonStatus;
}

/** EKS add-ons, by name. Their version and settings are the owner's to change. */
export function addonKind({ cluster, api }: KindContext): ClusterKind<AddonSpec> {
  const { eks } = api;
  const clusterName = cluster.name;
  let resourceArn: string | undefined;
  return {
    name: "addon",
    noun: "add-on",
    clusterWide: true,
    originOf: () => ({ job: CLUSTER }),
    same: () => true,
    usable: () => true,
    essential: () => true,
    keys: async () => [AGENT],

    async read(addonName) {
      const found = (await unlessMissing(eks.send(new DescribeAddonCommand({ clusterName, addonName }))))?.addon;
      resourceArn = found?.addonArn;
      if (!found) return ABSENT;
      return { state: "present", spec: { status: found.status }, mark: parseMark(found.tags?.[MARK_KEY]) };
    },

    write: eachStep(async (step) => {
      const addon = { clusterName, addonName: step.key };
      if (step.action !== "delete") {
        return eks.send(new CreateAddonCommand({ ...addon, tags: markTag(step.mark) })).catch((error) => {
          throw isNamed(error, "ResourceInUseException") ? new WriteConflict() : error;
        });
      }
      const { size } = await api.associationIds();
      if (size > 0) throw new Blocked(pending("StillInUse", `${size} Pod Identity associations still need the agent.`));
      await unlessMissing(eks.send(new DeleteAddonCommand(addon)));
    }),

    unmark: () => eks.send(new UntagResourceCommand({ resourceArn, tagKeys: [MARK_KEY] })),
  };
}
