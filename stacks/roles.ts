import { type PolicyDocument, policyOf } from "@lanyard/core/documents";
import { type FunctionName, functionName, permissionsFor, roleName, type Target } from "@lanyard/deployment";

export const logGroupName = (stage: string, name: FunctionName): string => `/aws/lambda/${functionName(stage, name)}`;

export function functionPolicy(name: FunctionName, target: Target): PolicyDocument {
  const { partition, region, account, stage } = target;
  return policyOf([
    ...permissionsFor(name, target),
    {
      Effect: "Allow",
      Action: ["logs:CreateLogStream", "logs:PutLogEvents"],
      Resource: `arn:${partition}:logs:${region}:${account}:log-group:${logGroupName(stage, name)}:*`,
    },
  ]);
}

export const inlinePolicies = (document: PolicyDocument) => [{ name: "lanyard", policy: JSON.stringify(document) }];

/** Replaces all of SST's default role, which anyone in the account may assume and which may write to any log. */
export function functionRole(name: FunctionName, target: Target, inVpc: boolean): aws.iam.RoleArgs {
  const vpcAccess = `arn:${target.partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole`;
  return {
    name: roleName(target.stage, name),
    assumeRolePolicy: JSON.stringify(
      policyOf([{ Effect: "Allow", Principal: { Service: "lambda.amazonaws.com" }, Action: "sts:AssumeRole" }]),
    ),
    inlinePolicies: inlinePolicies(functionPolicy(name, target)),
    managedPolicyArns: inVpc ? [vpcAccess] : [],
  };
}
