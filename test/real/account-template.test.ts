import { partitionOf } from "@lanyard/core";
import { loadConfig } from "@lanyard/core/config";
import { accountTemplate } from "@lanyard/deployment";
import { expect, test } from "vitest";
import { lintTemplate } from "../support/real/cfn-lint.ts";

const { config } = loadConfig(`
version: 1
clusters: [{ match: { name: "*" }, mode: enforce, podIdentityAgent: true, upgradeAuthMode: true }]
allow:
  - { principals: ["role/teams/*", "444455556666:role/shared/*"], clusters: { name: "*" }, pod: ["*/*"], irsa: ["*/*"] }
accounts: [{ id: "444455556666" }]
`);

const templateFor = (region) => {
  const partition = partitionOf(region);
  const target = { config, stage: "production", partition, account: "111122223333", region };
  return accountTemplate(target, [`arn:${partition}:iam::111122223333:role/operator`]);
};

test.each([
  ["eu-west-1", ["us-east-1", "eu-west-1"]],
  ["us-gov-east-1", ["us-gov-west-1", "us-gov-east-1"]],
  ["cn-north-1", ["cn-north-1", "cn-northwest-1"]],
  ["cn-northwest-1", ["cn-north-1", "cn-northwest-1"]],
])("the template of a deployment in %s passes cfn-lint in %j", (home, regions) => {
  expect(lintTemplate(templateFor(home), regions)).toEqual([]);
});

test("cfn-lint notices a fault in the template", () => {
  const faulty = templateFor("eu-west-1").replace("RoleName:", "RollName:");
  expect(lintTemplate(faulty)).toEqual([expect.stringContaining("RollName")]);
});
