/** The organization's StackSet as one Terraform file. */

import { INLINE_POLICY_NAME } from "../iam.ts";
import { CALL_AS, OPERATION, ROOT_DESCRIPTION, type StackSet } from "../stack-set.ts";
import { VERSIONS, variable } from "./common.ts";
import { block, call, commented, expression, heredoc, nested, reference, resource } from "./hcl.ts";

const HEADER = "# Written by `lanyard init organization`. Apply it in the management account.\n";

const call_as = expression("var.call_as");

const operation_preferences = nested({
  failure_tolerance_percentage: OPERATION.failureTolerancePercentage,
  max_concurrent_percentage: OPERATION.maxConcurrentPercentage,
  region_concurrency_type: "PARALLEL",
});

function listRoleBlocks({ account, name, path, trust, policy }: NonNullable<StackSet["listRole"]>): string[] {
  const count = expression(`data.aws_caller_identity.current.account_id == "${account}" ? 1 : 0`);
  return [
    block('data "aws_caller_identity" "current"'),
    resource("aws_iam_role", "list", { count, name, path, assume_role_policy: call("jsonencode", trust) }),
    resource("aws_iam_role_policy", "list", {
      count,
      name: INLINE_POLICY_NAME,
      role: expression("aws_iam_role.list[0].name"),
      policy: call("jsonencode", policy),
    }),
  ];
}

export function stackSetTerraform(stackSet: StackSet): string {
  const { name, description, template, units, excluded, regions, listRole } = stackSet;
  return [
    HEADER,
    VERSIONS,
    variable("call_as", CALL_AS.description, "string", { default: "SELF" }),
    ...(units ? [] : [variable("root_id", ROOT_DESCRIPTION, "string")]),
    ...(listRole ? listRoleBlocks(listRole) : []),
    commented(
      "An account that leaves keeps its role, through which its access can still expire and be removed.",
      resource("aws_cloudformation_stack_set", "lanyard", {
        ...{ name, description, call_as },
        permission_model: "SERVICE_MANAGED",
        capabilities: ["CAPABILITY_NAMED_IAM"],
        template_body: heredoc(template),
        auto_deployment: nested({ enabled: true, retain_stacks_on_account_removal: true }),
        managed_execution: nested({ active: true }),
        operation_preferences,
        // CloudFormation fills this in for a service-managed StackSet, which would show as a change in every plan.
        lifecycle: nested({ ignore_changes: [expression("administration_role_arn")] }),
      }),
    ),
    resource("aws_cloudformation_stack_instances", "lanyard", {
      stack_set_name: reference("aws_cloudformation_stack_set", "lanyard", "name"),
      ...{ regions, call_as },
      deployment_targets: nested({
        organizational_unit_ids: units ?? [expression("var.root_id")],
        account_filter_type: "DIFFERENCE",
        accounts: excluded,
      }),
      operation_preferences,
    }),
  ].join("\n");
}
