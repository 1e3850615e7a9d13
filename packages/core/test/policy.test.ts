import { expect, test } from "vitest";
import { samePolicy } from "../src/documents/iam-policy/compare.ts";
import { decodePolicy } from "../src/documents/iam-policy/document.ts";

const STATEMENT = {
  Sid: "Pods",
  Effect: "Allow",
  Principal: { Service: ["pods.eks.amazonaws.com"], AWS: ["111122223333", "arn:aws:iam::444455556666:role/a+b"] },
  Action: ["sts:TagSession", "sts:AssumeRole"],
  Resource: "arn:aws:s3:::reports/100% a",
  Condition: {
    StringEquals: { "aws:RequestTag/team": ["a", "b"], "aws:PrincipalType": "User" },
    Bool: { "aws:SecureTransport": true },
  },
};
const DENY = { Effect: "Deny", Principal: "*", Action: "sts:SetContext" };
const policy = (change = {}) => ({ Version: "2012-10-17", Statement: [{ ...STATEMENT, ...change }, DENY] });
const conditioned = (change) => policy({ Condition: { ...STATEMENT.Condition, ...change } });
const trusting = (...AWS) => policy({ Principal: { Service: "pods.eks.amazonaws.com", AWS } });

test.each([
  ["the order of statements", { Statement: [DENY, STATEMENT], Version: "2012-10-17" }],
  ["the order and case of actions", policy({ Action: ["STS:assumerole", "sts:TagSession"] })],
  ["a repeated action", policy({ Action: [...STATEMENT.Action, "sts:AssumeRole"] })],
  ["a one-item list", policy({ Resource: [STATEMENT.Resource] })],
  ["an account's root ARN", trusting("arn:aws:iam::444455556666:role/a+b", "arn:aws:iam::111122223333:root")],
  ["a flag as text", conditioned({ Bool: { "aws:securetransport": ["true"] } })],
  [
    "the order of conditions",
    conditioned({ StringEquals: { "aws:PrincipalType": "User", "aws:RequestTag/team": ["b", "a"] } }),
  ],
  [
    "everyone as AWS: *",
    { ...policy(), Statement: [STATEMENT, { ...DENY, Principal: { AWS: "*" }, Sid: "", Condition: {} }] },
  ],
  ["URL encoding", decodePolicy(encodeURIComponent(JSON.stringify(policy(), null, 2)))],
])("%s is not drift", (_, other) => {
  expect(samePolicy(policy(), other)).toBe(true);
});

test("a lone statement equals a list of one", () => {
  expect(samePolicy({ Statement: DENY }, { Statement: [DENY] })).toBe(true);
});

test.each([
  ["the effect", policy({ Effect: "Deny" })],
  ["a missing action", policy({ Action: "sts:AssumeRole" })],
  ["NotAction for Action", policy({ Action: undefined, NotAction: STATEMENT.Action })],
  ["NotResource for Resource", policy({ Resource: undefined, NotResource: STATEMENT.Resource })],
  ["NotPrincipal for Principal", policy({ Principal: undefined, NotPrincipal: STATEMENT.Principal })],
  ["a resource's case", policy({ Resource: STATEMENT.Resource.replace("reports", "Reports") })],
  ["another account", trusting("111122223334", "arn:aws:iam::444455556666:role/a+b")],
  ["a whole account for one role", trusting("111122223333", "444455556666")],
  ["a principal's type", policy({ Principal: { Federated: "pods.eks.amazonaws.com", AWS: STATEMENT.Principal.AWS } })],
  ["no conditions", policy({ Condition: undefined })],
  ["a condition's value", conditioned({ Bool: { "aws:SecureTransport": false } })],
  [
    "a condition's case",
    conditioned({ StringEquals: { "aws:RequestTag/team": ["A", "b"], "aws:PrincipalType": "User" } }),
  ],
  [
    "a condition's operator",
    policy({ Condition: { StringLike: STATEMENT.Condition.StringEquals, Bool: STATEMENT.Condition.Bool } }),
  ],
  ["a missing statement", { ...policy(), Statement: STATEMENT }],
  ["the Sid", policy({ Sid: "Other" })],
  ["the version", { ...policy(), Version: undefined }],
])("%s is drift", (_, other) => {
  expect(samePolicy(policy(), other)).toBe(false);
});
