import { parseArn } from "../../arn.ts";

/** One service account that a role's trust policy must admit. */
export type TrustNeed = { cluster: string; namespace: string; serviceAccount: string } & (
  | { kind: "pod"; sessionTags: boolean }
  | { kind: "irsa"; provider: string }
);

/** The same in every partition, China included. */
export const AUDIENCE = "sts.amazonaws.com";
export const POD_SERVICE = "pods.eks.amazonaws.com";
export const POD_ACTIONS = ["sts:AssumeRole", "sts:TagSession"];
export const WEB_IDENTITY = "sts:AssumeRoleWithWebIdentity";

export const CLUSTER_KEY = "aws:RequestTag/eks-cluster-arn";
export const NAMESPACE_KEY = "aws:RequestTag/kubernetes-namespace";
export const SERVICE_ACCOUNT_KEY = "aws:RequestTag/kubernetes-service-account";

export const withoutScheme = (issuer: string): string => issuer.replace(/^https:\/\//, "");

export const providerArn = (partition: string, account: string, issuer: string): string =>
  `arn:${partition}:iam::${account}:oidc-provider/${withoutScheme(issuer)}`;

/** The issuer's URL without its scheme, which is how condition keys begin. */
export const issuerOf = (provider: string): string => parseArn(provider)?.resource.replace("oidc-provider/", "") ?? "";

export const serviceAccountUsername = ({
  namespace,
  serviceAccount,
}: Pick<TrustNeed, "namespace" | "serviceAccount">): string => `system:serviceaccount:${namespace}:${serviceAccount}`;

export const describeNeed = ({ kind, cluster, namespace, serviceAccount }: TrustNeed): string =>
  `${kind} ${namespace}/${serviceAccount} on ${cluster}`;
