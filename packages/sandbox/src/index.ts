export type { Who } from "./cloud.ts";
export type { BusEvent } from "./events.ts";
export { matchesEvent } from "./events.ts";
export { allows } from "./iam/policy.ts";
export { loopbackCertificate } from "./kubernetes/server.ts";
export { Organization } from "./organizations/organization.ts";
export { Sandbox } from "./sandbox.ts";
export { AwsError, type Call } from "./service.ts";
export type { Message } from "./sqs.ts";
