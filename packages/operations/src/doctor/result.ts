import { shell } from "@lanyard/core";
import type { Runtime } from "@lanyard/engine";

export interface Result {
  ok: boolean;
  message: string;
  fix?: string;
}

export const passed = (message: string): Result => ({ ok: true, message });
export const failed = (message: string, fix: string): Result => ({ ok: false, message, fix });

/** Nothing records which of the two made a deployment. */
export const howToDeploy = ({ stage }: Pick<Runtime, "stage">): string =>
  `with \`${shell`npx sst deploy --stage ${stage}`}\`, or with \`lanyard export terraform\` and \`terraform apply\``;

export const redeploy = (runtime: Runtime): string => `Deploy ${howToDeploy(runtime)}. Or check --stage and --region.`;
