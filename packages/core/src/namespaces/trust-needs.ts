/** Whom a Role may trust: its own namespace's service accounts, and what a rule's `trusts` lists. */

import { partitionOf } from "../arn.ts";
import { covers, resourceCovers } from "../documents/iam-policy/covers.ts";
import { listOf, type Statement } from "../documents/iam-policy/document.ts";
import { CLUSTER_KEY, issuerOf, NAMESPACE_KEY, POD_SERVICE, serviceAccountUsername } from "../documents/trust/need.ts";
import type { Cluster } from "../model.ts";
import { describeStatement, type Need, negationIn, neverMet, single } from "./needs.ts";

export interface TrustPlace {
  cluster: Cluster;
  namespace: string;
  oidcProvider?: string;
}

/** Only plain operators count: with `IfExists` or `ForAllValues`, a caller that lacks the key gets through. */
function requires({ Condition = {} }: Statement, key: string, accepts: (value: string) => boolean): boolean {
  return [Condition.StringEquals, Condition.StringLike].some((tests = {}) => {
    // Keys ignore case, and which of two spellings IAM would use cannot be told.
    const spellings = Object.keys(tests).filter((one) => one.toLowerCase() === key.toLowerCase());
    const values = spellings.flatMap((spelling) => listOf(tests[spelling]));
    return values.length > 0 && values.every((value) => accepts(String(value)));
  });
}

function isOwnServiceAccount(type: string, id: string, statement: Statement, place: TrustPlace): boolean {
  const { cluster, namespace, oidcProvider } = place;
  if (type === "Federated" && id === oidcProvider) {
    const start = serviceAccountUsername({ namespace, serviceAccount: "" });
    return requires(statement, `${issuerOf(id)}:sub`, (subject) => subject.startsWith(start));
  }
  return (
    type === "Service" &&
    id === POD_SERVICE &&
    requires(statement, CLUSTER_KEY, (arn) => arn === cluster.arn) &&
    requires(statement, NAMESPACE_KEY, (name) => name === namespace)
  );
}

function principalNeed(where: string, type: string, id: string, partition: string): Need {
  const asArn = (text: string) => (/^\d{12}$/.test(text) ? `arn:${partition}:iam::${text}:root` : text);
  const isName = /^[a-z\d-]+(\.[a-z\d-]+)+$/i.test(id);
  const isArn = /^arn:aws[a-z-]*:(iam|sts)::\d{12}:[^\s*?$]+$/.test(asArn(id));
  if (type === "CanonicalUser" || !(isName || isArn || id === "*")) return neverMet(where, `the principal ${id}`);
  return single(where, "trusts", id, ({ trusts }) =>
    trusts.some((pattern) => (isName ? covers(pattern, id.toLowerCase()) : resourceCovers(asArn(pattern), asArn(id)))),
  );
}

export function trustNeeds(owner: string, statements: Statement[], place: TrustPlace): Need[] {
  return statements.flatMap((statement, index) => {
    if (statement.Effect === "Deny") return [];
    const where = describeStatement(owner, statement, index);
    const negation = negationIn(statement);
    if (negation) return neverMet(where, `${negation} in an Allow`);
    const { Principal = "*" } = statement;
    return Object.entries(Principal === "*" ? { AWS: "*" } : Principal).flatMap(([type, ids]) =>
      listOf(ids)
        .filter((id) => !isOwnServiceAccount(type, id, statement, place))
        .map((id) => principalNeed(where, type, id, partitionOf(place.cluster.region))),
    );
  });
}
