export {
  accountRolePolicy,
  accountRoleTrust,
  accountTemplate,
  forwardPolicy,
  serviceTrust,
} from "./account-template.ts";
export { forwardsFrom } from "./forwarding.ts";
export { checkInlinePolicy } from "./limits.ts";
export {
  accountRoleArn,
  DEFAULT_STAGE,
  defaultBusArn,
  FUNCTIONS,
  type FunctionName,
  functionName,
  METRIC_NAMESPACE,
  type MetricName,
  QUEUES,
  type QueueName,
  queueName,
  roleName,
  ruleName,
  secretPrefix,
  TIMEOUTS,
  tableName,
} from "./names.ts";
export { eventPatterns, PRINCIPAL_CALLS } from "./patterns.ts";
export { permissionsFor, ROUTE_SESSION_POLICY, type Target } from "./permissions.ts";
export { TABLE, tableDefinition } from "./table.ts";
