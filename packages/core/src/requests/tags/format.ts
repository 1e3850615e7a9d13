import type { Word } from "../../model.ts";
import { formatTime } from "../../time.ts";
import { Mistyped } from "../../typed.ts";
import { formatWord } from "../words.ts";

/** What IAM and EKS allow in a tag's key or value. */
export const TAG_TEXT = /^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$/u;

/** Throws `Mistyped` for what a tag cannot hold. */
export function formatTagValue(words: Word[], until?: number): string {
  const value = [...new Set(words.map(formatWord)), ...(until ? [`until=${formatTime(until)}`] : [])].join(" ");
  if (!TAG_TEXT.test(value)) throw new Mistyped(`A tag cannot hold "${value}". Use a grant in lanyard.yaml.`);
  if (value.length > 256) throw new Mistyped(`The tag would have ${value.length} characters, and the limit is 256.`);
  return value;
}

export const formatTagKey = (kind: string, target: string, label?: string): string =>
  `lanyard/${kind}${label ? `.${label}` : ""}/${target}`;
