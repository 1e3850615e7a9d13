export { markedRows } from "./aws-auth.ts";
export type { Place } from "./draft.ts";
export { importFiles } from "./files.ts";
export type { Imported } from "./finish.ts";
export { importLive, type LiveCluster } from "./live.ts";
export type { OperatorFlags } from "./operator.ts";
