import type { Deployment } from "../deployment.ts";
import { LAMBDA, type LambdaFunction } from "../functions.ts";
import type { FunctionName } from "../names.ts";
import type { Queue } from "../queues.ts";
import { tags } from "./common.ts";
import { call, commented, expression, interpolated, nested, reference, resource } from "./hcl.ts";
import { permissionsOf } from "./iam.ts";

export const archivePath = (id: FunctionName): string => `functions/${id}.zip`;

function functionBlocks(lambda: LambdaFunction, deployment: Deployment): string[] {
  const { id, vpc, retries } = lambda;
  const archive = interpolated(`{{path.module}}/${archivePath(id)}`);
  const function_name = reference("aws_lambda_function", id, "function_name");
  const urls = Object.entries(lambda.queueUrls).map(([name, queue]) => [
    name,
    reference("aws_sqs_queue", queue, "url"),
  ]);
  const blocks = [
    resource("aws_cloudwatch_log_group", id, { name: lambda.logGroup, retention_in_days: LAMBDA.logDays, tags }),
    resource("aws_lambda_function", id, {
      function_name: lambda.name,
      role: reference("aws_iam_role", id, "arn"),
      filename: archive,
      source_code_hash: call("filebase64sha256", archive),
      handler: LAMBDA.handler,
      runtime: LAMBDA.runtime,
      architectures: [LAMBDA.architecture],
      memory_size: lambda.megabytes,
      timeout: lambda.seconds,
      tags,
      environment: nested({ variables: { ...lambda.environment, ...Object.fromEntries(urls) } }),
      vpc_config: vpc && nested({ subnet_ids: vpc.subnets, security_group_ids: vpc.securityGroups }),
      depends_on: [
        ...permissionsOf(deployment, id),
        reference("aws_cloudwatch_log_group", id),
        expression("terraform_data.checks"),
      ],
    }),
  ];
  for (const { id: statement_id, principal, organization } of lambda.invokers ?? []) {
    const permission = { function_name, statement_id, action: "lambda:InvokeFunction", principal };
    blocks.push(
      resource("aws_lambda_permission", `${id}-${statement_id}`, { ...permission, principal_org_id: organization }),
    );
  }
  if (retries !== undefined) {
    blocks.push(
      resource("aws_lambda_function_event_invoke_config", id, { function_name, maximum_retry_attempts: retries }),
    );
  }
  if (lambda.allowRecursion) {
    blocks.push(
      commented(
        "It hands work to itself through a queue, which Lambda would otherwise stop after about 16 hops.",
        resource("aws_lambda_function_recursion_config", id, { function_name, recursive_loop: "Allow" }),
      ),
    );
  }
  return blocks;
}

const mappingBlock = ({ id, reader, batchSize, concurrency }: Queue) =>
  resource("aws_lambda_event_source_mapping", id, {
    event_source_arn: reference("aws_sqs_queue", id, "arn"),
    function_name: reference("aws_lambda_function", reader, "arn"),
    batch_size: batchSize,
    function_response_types: ["ReportBatchItemFailures"],
    tags,
    scaling_config: nested({ maximum_concurrency: concurrency }),
  });

function scheduleBlock(deployment: Deployment): string {
  const { name, expression: schedule_expression, calls } = deployment.schedule;
  return resource("aws_scheduler_schedule", calls, {
    name,
    schedule_expression,
    state: "ENABLED",
    flexible_time_window: nested({ mode: "OFF" }),
    target: nested({
      arn: reference("aws_lambda_function", calls, "arn"),
      role_arn: reference("aws_iam_role", "schedule", "arn"),
      input: "{}",
      retry_policy: nested({ maximum_retry_attempts: 0 }),
    }),
    depends_on: permissionsOf(deployment, "schedule"),
  });
}

export const lambdaBlocks = (deployment: Deployment): string[] => [
  ...deployment.functions.flatMap((lambda) => functionBlocks(lambda, deployment)),
  ...deployment.queues.map(mappingBlock),
  scheduleBlock(deployment),
];
