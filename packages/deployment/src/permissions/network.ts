import type { Statement } from "@lanyard/core/documents";
import { type FunctionName, functionName } from "../names.ts";
import { arnIn, type Target } from "../target.ts";

const CREATE = ["CreateNetworkInterface", "DescribeSubnets", "AssignPrivateIpAddresses", "UnassignPrivateIpAddresses"];
const DELETE = ["DescribeNetworkInterfaces", "DeleteNetworkInterface"];

/**
 * Lambda makes a function's network interfaces with the function's role, and needs these on every resource. It deletes
 * them up to 20 minutes after the function has left the VPC, so that part stays when the file has no VPC.
 */
export function manageNetworkInterfaces(name: FunctionName, target: Target): Statement[] {
  const Action = [...(target.config.deploy.vpc ? CREATE : []), ...DELETE].map((action) => `ec2:${action}`);
  const code = arnIn(target, "lambda", `function:${functionName(target.stage, name)}`);
  return [
    { Effect: "Allow", Action, Resource: "*" },
    // Only calls from the function's own code carry this key.
    { Effect: "Deny", Action, Resource: "*", Condition: { ArnEquals: { "lambda:SourceFunctionArn": code } } },
  ];
}
