import type { Statement } from "@lanyard/core/documents";
import { arnIn, type Target } from "../target.ts";
import { allow } from "./statements.ts";

/** Where Parameter Store holds the copy of each cluster's pinned tags. */
export const pinsPrefix = (stage: string): string => `/lanyard/${stage}/pins/`;

export const copyPinnedTags = (target: Target): Statement[] =>
  allow(
    "ssm",
    ["GetParameter", "PutParameter", "DeleteParameter"],
    [arnIn(target, "ssm", `parameter${pinsPrefix(target.stage)}*`)],
  );
