import { sortedSet } from "../../plan/desired/identity.ts";
import { conditionsIn, listOf, type PolicyDocument, type Statement, statementsOf } from "../iam-policy/document.ts";
import {
  AUDIENCE,
  CLUSTER_KEY,
  issuerOf,
  NAMESPACE_KEY,
  POD_ACTIONS,
  POD_SERVICE,
  SERVICE_ACCOUNT_KEY,
  serviceAccountUsername,
  type TrustNeed,
  WEB_IDENTITY,
  withoutScheme,
} from "./need.ts";

/** Every combination of one value from each list. */
type Product = string[][];

/** Joins products that differ in one list only, which admits no combination that neither had. */
function mergeAlong(products: Product[], axis: number): Product[] {
  const merged = new Map<string, Product>();
  for (const product of products) {
    const rest = JSON.stringify(product.toSpliced(axis, 1));
    const values = sortedSet([...(merged.get(rest)?.[axis] ?? []), ...(product[axis] ?? [])]);
    merged.set(rest, product.with(axis, values));
  }
  return [...merged.keys()].sort().flatMap((rest) => [merged.get(rest) ?? []]);
}

const compact = (values: string[] = []) => (values.length === 1 ? (values[0] ?? "") : values);

const podStatement = (Condition: Statement["Condition"]): Statement => ({
  Effect: "Allow",
  Principal: { Service: POD_SERVICE },
  Action: POD_ACTIONS,
  Condition,
});

export const irsaStatement = (provider: string, subjects: string[]): Statement => ({
  Effect: "Allow",
  Principal: { Federated: provider },
  Action: WEB_IDENTITY,
  Condition: {
    StringEquals: { [`${issuerOf(provider)}:aud`]: AUDIENCE, [`${issuerOf(provider)}:sub`]: compact(subjects) },
  },
});

/** The same statements for the same needs, in whatever order they come. */
export function statementsFor(needs: TrustNeed[]): Statement[] {
  const tagged = needs.flatMap((need): Product[] =>
    need.kind === "pod" && need.sessionTags ? [[[need.cluster], [need.namespace], [need.serviceAccount]]] : [],
  );
  const untagged = sortedSet(needs.flatMap((need) => (need.kind === "pod" && !need.sessionTags ? need.cluster : [])));
  const irsa = needs.flatMap((need): Product[] =>
    need.kind === "irsa" ? [[[need.provider], [serviceAccountUsername(need)]]] : [],
  );
  return [
    ...[2, 1, 0].reduce(mergeAlong, tagged).map(([clusters, namespaces, serviceAccounts]) =>
      podStatement({
        StringEquals: {
          [CLUSTER_KEY]: compact(clusters),
          [NAMESPACE_KEY]: compact(namespaces),
          [SERVICE_ACCOUNT_KEY]: compact(serviceAccounts),
        },
      }),
    ),
    // Without session tags, the cluster is all that a condition can name.
    ...(untagged.length > 0 ? [podStatement({ ArnEquals: { "aws:SourceArn": compact(untagged) } })] : []),
    ...mergeAlong(irsa, 1).map(([[provider = ""] = [], subjects = []]) => irsaStatement(provider, subjects)),
  ];
}

export const isOwnStatement = ({ Sid }: Statement, sidPrefix: string): boolean => Boolean(Sid?.startsWith(sidPrefix));

/** The part of a document that this deployment wrote. */
export const ownPart = (document: PolicyDocument | undefined, sidPrefix: string): PolicyDocument => ({
  Statement: statementsOf(document).filter((statement) => isOwnStatement(statement, sidPrefix)),
});

/** Whether a statement of Lanyard's form names the cluster, by its ARN or by its issuer. */
export function namesCluster(document: PolicyDocument, { arn, issuer }: { arn: string; issuer?: string }): boolean {
  const subjectKey = issuer && `${withoutScheme(issuer)}:sub`;
  return conditionsIn(document).some(([key, values]) => key === subjectKey || listOf(values).includes(arn));
}

/** The service accounts that statements of Lanyard's form name, on one cluster. */
export function needsIn(document: PolicyDocument, cluster: string, provider?: string): TrustNeed[] {
  return statementsOf(document).flatMap(({ Condition }): TrustNeed[] => {
    const values = (key: string) => listOf(Condition?.StringEquals?.[key]).map(String);
    const pods = (values(CLUSTER_KEY).includes(cluster) ? values(NAMESPACE_KEY) : []).flatMap((namespace) =>
      values(SERVICE_ACCOUNT_KEY).map(
        (serviceAccount): TrustNeed => ({ kind: "pod", sessionTags: true, cluster, namespace, serviceAccount }),
      ),
    );
    if (!provider) return pods;
    const irsa = values(`${issuerOf(provider)}:sub`).map((claim): TrustNeed => {
      const [, , namespace = "", serviceAccount = ""] = claim.split(":");
      return { kind: "irsa", provider, cluster, namespace, serviceAccount };
    });
    return [...pods, ...irsa];
  });
}
