import {
  type AddonStatus,
  CreateAddonCommand,
  DeleteAddonCommand,
  DescribeAddonCommand,
  UntagResourceCommand,
} from "@aws-sdk/client-eks";
import { pending } from "@lanyard/core";
import { MARK_KEY, parseMark } from "@lanyard/core/plan";
import { markTag } from "../aws/iam.ts";
import type { Site } from "../cluster/site.ts";
import { Blocked, isNamed, Overtaken, unlessMissing } from "../errors.ts";
import { ABSENT, eachStep, type Kind } from "../pass/kind.ts";

export const AGENT = "eks-pod-identity-agent";

export interface AddonSpec {
  /** Never desired. */
  status?: AddonStatus;
}

/** EKS add-ons, by name. Their version and settings are the owner's to change. */
export function addonKind(site: Site): Kind<AddonSpec> {
  const { eks } = site;
  const clusterName = site.cluster.name;
  let resourceArn: string | undefined;
  return {
    name: "addon",
    noun: "add-on",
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
          throw isNamed(error, "ResourceInUseException") ? new Overtaken() : error;
        });
      }
      const { size } = await site.reads.associationIds();
      if (size > 0) throw new Blocked(pending("StillInUse", `${size} Pod Identity associations still need the agent.`));
      await unlessMissing(eks.send(new DeleteAddonCommand(addon)));
    }),

    unmark: () => eks.send(new UntagResourceCommand({ resourceArn, tagKeys: [MARK_KEY] })),
  };
}
