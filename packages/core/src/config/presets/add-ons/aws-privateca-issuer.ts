import { CERTIFICATE_AUTHORITY } from "../resource-types.ts";
import { actions } from "../statements.ts";
import type { Preset } from "../types.ts";

export const awsPrivatecaIssuer: Preset = {
  name: "aws-privateca-issuer",
  description: "cert-manager's issuer for AWS Private CA: issues certificates",
  serviceAccount: "cert-manager/aws-privateca-issuer",
  sources: [{ document: "cert-manager/aws-privateca-issuer: README.md", version: "041390b79134" }],
  inputs: {
    certificateAuthorities: {
      type: "list",
      of: CERTIFICATE_AUTHORITY,
      required: true,
      description: "the authorities that it issues from",
    },
  },
  statements: [
    {
      actions: actions("acm-pca", "DescribeCertificateAuthority", "GetCertificate", "IssueCertificate"),
      resources: ["<certificateAuthorities>"],
    },
  ],
};
