export {
  accountRolePolicy,
  accountRoleTrust,
  accountTemplate,
  forwardPolicy,
  serviceTrust,
} from "./account-template.ts";
export { customResourceRole, customResourceRoleName } from "./custom-resources/cluster-roles.ts";
export { type CustomKind, customResourceDefinition } from "./custom-resources/definition.ts";
export { CUSTOM_KINDS, customResourceManifests } from "./custom-resources/manifests.ts";
export { OPERATOR_CUSTOM_KINDS } from "./custom-resources/operator.ts";
export { POD_ROLE_KIND, POD_ROLE_LIMITS } from "./custom-resources/pod-role.ts";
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
