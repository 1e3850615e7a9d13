import { KMS_KEY, PARAMETER, SECRET } from "../resource-types.ts";
import { actions } from "../statements.ts";
import type { Preset } from "../types.ts";

const secrets = (...names: string[]) => actions("secretsmanager", ...names);
const THROUGH_STORES = { StringLike: { "kms:ViaService": ["secretsmanager.*", "ssm.*"] } };

export const externalSecrets: Preset = {
  name: "external-secrets",
  description: "External Secrets Operator: copies from Secrets Manager and Parameter Store",
  serviceAccount: "external-secrets/external-secrets",
  sources: [
    { document: "external-secrets/external-secrets: docs/provider/aws-secrets-manager.md", version: "0153477f97a6" },
    { document: "external-secrets/external-secrets: docs/provider/aws-parameter-store.md", version: "057f38087fa3" },
  ],
  note: "push does not let it share a secret by a resource policy, or replicate one.",
  inputs: {
    secrets: { type: "list", of: SECRET, description: "the secrets that it reads" },
    parameters: { type: "list", of: PARAMETER, description: "the parameters that it reads" },
    kmsKeys: { type: "list", of: KMS_KEY, description: "your own keys that encrypt them" },
    push: { type: "flag", default: false, description: "whether a PushSecret may write them too" },
  },
  needsOneOf: ["secrets", "parameters"],
  statements: [
    // A batch gives only the secrets that GetSecretValue would.
    { when: "secrets", actions: secrets("BatchGetSecretValue", "ListSecrets"), resources: ["*"] },
    {
      actions: secrets("DescribeSecret", "GetResourcePolicy", "GetSecretValue", "ListSecretVersionIds"),
      resources: ["<secrets>"],
    },
    { when: "parameters", actions: ["ssm:DescribeParameters", "tag:GetResources"], resources: ["*"] },
    // Not GetParametersByPath, which on one name gives everything below it.
    { actions: actions("ssm", "GetParameter", "GetParameters", "ListTagsForResource"), resources: ["<parameters>"] },
    { actions: ["kms:Decrypt"], resources: ["<kmsKeys>"], conditions: THROUGH_STORES },

    { when: "push", actions: secrets("CreateSecret", "PutSecretValue", "TagResource"), resources: ["<secrets>"] },
    {
      when: "push",
      actions: secrets("DeleteSecret"),
      resources: ["<secrets>"],
      conditions: { StringEquals: { "secretsmanager:ResourceTag/managed-by": "external-secrets" } },
    },
    { when: "push", actions: actions("ssm", "AddTagsToResource", "PutParameter"), resources: ["<parameters>"] },
    {
      when: "push",
      actions: actions("kms", "Encrypt", "GenerateDataKey"),
      resources: ["<kmsKeys>"],
      conditions: THROUGH_STORES,
    },
  ],
};
