export { markedRows } from "./aws-auth.ts";
export type { Place } from "./draft.ts";
export { importFiles } from "./files.ts";
export { importLive } from "./live.ts";
