/** What resources compete for: names in IAM, service accounts, and room within a namespace's limits. */

import { conflict, denied, type Verdict } from "../reasons.ts";
import { type Lookups, makesPrincipal } from "./judge.ts";
import { formatResource, type GrantedResource, type ResourceRef } from "./types.ts";

function exclusivesOf({ meta, request }: GrantedResource): string[] {
  const serviceAccount = (name: string) => `The service account ${meta.namespace}/${name}`;
  if (request.kind === "PodRole") return [serviceAccount(request.serviceAccount)];
  const annotates = request.kind === "Role" && request.createServiceAccount;
  return [
    ...("iamName" in request ? [`The ${request.kind.toLowerCase()} name ${request.iamName.toLowerCase()}`] : []),
    ...(annotates ? [serviceAccount(meta.name)] : []),
  ];
}

type Limit = "maxRoles" | "maxResources";
const COUNTED = { maxRoles: "roles and users, counting roles emptied in the last day", maxResources: "resources" };

const limitsOn = ({ request }: GrantedResource): Limit[] =>
  makesPrincipal(request) ? ["maxRoles", "maxResources"] : ["maxResources"];

/** First come, first served. */
export class Shares {
  readonly #owners = new Map<string, ResourceRef>();
  readonly #counted = new Map<string, Set<string>>();
  readonly #rulesOf: Lookups["rulesOf"];

  constructor(rulesOf: Lookups["rulesOf"]) {
    this.#rulesOf = rulesOf;
  }

  #countedBy(limit: Limit, namespace: string): Set<string> {
    const counted = this.#counted.get(`${limit} ${namespace}`) ?? new Set();
    this.#counted.set(`${limit} ${namespace}`, counted);
    return counted;
  }

  countRole(resource: ResourceRef): void {
    this.#countedBy("maxRoles", resource.namespace).add(formatResource(resource));
  }

  take(granted: GrantedResource): void {
    const { meta } = granted;
    for (const exclusive of exclusivesOf(granted)) {
      if (!this.#owners.has(exclusive)) this.#owners.set(exclusive, meta);
    }
    for (const limit of limitsOn(granted)) this.#countedBy(limit, meta.namespace).add(formatResource(meta));
  }

  refuse(granted: GrantedResource): Verdict | undefined {
    const { namespace } = granted.meta;
    const id = formatResource(granted.meta);
    for (const exclusive of exclusivesOf(granted)) {
      const owner = this.#owners.get(exclusive);
      if (!owner || formatResource(owner) === id) continue;
      const who = owner.namespace === namespace ? formatResource(owner) : "another namespace";
      return conflict("Taken", `${exclusive} belongs to ${who}.`);
    }
    for (const limit of limitsOn(granted)) {
      const counted = this.#countedBy(limit, namespace);
      const most = Math.max(...this.#rulesOf(namespace).map((rule) => rule[limit]));
      if (counted.size >= most && !counted.has(id)) {
        return denied("NamespaceFull", `${namespace} has ${counted.size} ${COUNTED[limit]}, and ${limit} is ${most}.`);
      }
    }
    return undefined;
  }
}
