/** For output that people paste into a public bug report. */

const PRIVATE: [RegExp, string][] = [
  // An ARN's last part can be a person's address.
  [/\barn:aws[\w-]*:([\w-]+):[\w-]*:\d{12}:([\w-]+)(?:[/:][^\s"]*[^\s".,:])?/g, "<$1 $2>"],
  [/\bhttps?:\/\/[^\s"]*[^\s".,:]|\b[\w.-]+\.(?:amazonaws\.com(?:\.cn)?|api\.aws)\b|\b\d+(?:\.\d+){3}\b/g, "<address>"],
  [/\bk8s-aws-v1\.[\w-]+|\bA[A-Z]{2}A[A-Z0-9]{16,}\b|[\w+/=-]{100,}/g, "<credential>"],
  [/\d{12}/g, "<account>"],
];

export const redact = (text: string): string =>
  PRIVATE.reduce((rest, [pattern, standIn]) => rest.replace(pattern, standIn), text);
