import { describeBoundaries } from "./boundaries.ts";
import { describeEvents, type Events } from "./events.ts";
import { describeForwarding, type Forwarding } from "./forwarding.ts";
import {
  describeFunctions,
  describeSchedule,
  functionRole,
  type LambdaFunction,
  type Schedule,
  scheduleRole,
} from "./functions.ts";
import { describeIam, type Iam } from "./iam.ts";
import { type Alarm, describeAlarms } from "./monitoring/alarms.ts";
import { type Dashboard, describeDashboard } from "./monitoring/dashboard.ts";
import { tableName } from "./names.ts";
import { type DeadLetterQueue, describeDeadLetterQueue, describeQueues, type Queue } from "./queues.ts";
import type { Target } from "./target.ts";

/** Everything in Lanyard's own account. SST, Terraform and the sandbox each make this, and decide nothing themselves. */
export interface Deployment extends Iam, Events {
  /** Its name. `TABLE` is its shape. */
  table: string;
  queues: Queue[];
  deadLetterQueue: DeadLetterQueue;
  functions: LambdaFunction[];
  schedule: Schedule;
  forwarding: Forwarding;
  alarms: Alarm[];
  dashboard: Dashboard;
}

/** Throws `UserError` for what is over one of AWS's limits, so that it is refused before anything is made. */
export function describeDeployment(target: Target): Deployment {
  const { stage, account } = target;
  const functions = describeFunctions(target);
  const schedule = describeSchedule(stage);
  const alarms = describeAlarms(target);
  const iam = describeIam([...functions.map(({ id }) => functionRole(id, target)), scheduleRole(schedule, target)]);
  return {
    table: tableName(stage),
    queues: describeQueues(stage),
    deadLetterQueue: describeDeadLetterQueue(stage),
    functions,
    schedule,
    roles: iam.roles,
    policies: [...iam.policies, ...describeBoundaries(target, account)],
    ...describeEvents(target),
    forwarding: describeForwarding(target, account),
    alarms,
    dashboard: describeDashboard(target, functions, alarms),
  };
}
