/** aws-iam-operator's resources. They refer to one another, so they are converted together. */

import { policyOf, type Statement } from "../documents/iam-policy/document.ts";
import { serviceAccountUsername } from "../documents/trust/need.ts";
import { irsaStatement } from "../documents/trust/statements.ts";
import { Mistyped, orProblem } from "../typed.ts";
import { spelt } from "./access.ts";
import type { Draft, IamSection, Item } from "./draft.ts";
import type { Field } from "./field.ts";

/** The operator's own flags, which no manifest shows. */
export interface OperatorFlags {
  resourcePrefix?: string;
  oidcProviderArn?: string;
}

interface Resource {
  at: Field;
  spec: Field;
  kind: string;
  namespace: string;
  name: string;
}

const idOf = ({ kind, namespace, name }: Omit<Resource, "at" | "spec">) => `${kind} ${namespace}/${name}`;

function statementsIn(list: Field): Statement[] {
  return list.items().map((item) => {
    const some = (texts: string[]) => (texts.length > 0 ? texts : undefined);
    const statement = {
      Sid: item.get("sid").text(),
      Effect: item.get("effect").required(),
      Principal: item.get("principal").take(),
      Action: some(item.get("actions").texts()),
      Resource: some(item.get("resources").texts()),
      Condition: item.get("conditions").take(),
    };
    // Without a misspelt `condition`, say, the statement would allow more than its author meant.
    const [unknown] = item.unreadKeys();
    if (unknown) item.refuse(`has the unknown key "${unknown}".`);
    return statement as Statement;
  });
}

class Converter {
  readonly #draft: Draft;
  readonly #flags: OperatorFlags;
  readonly #resources: Map<string, Resource>;
  readonly #declared = new Map<string, Item>();

  constructor(draft: Draft, flags: OperatorFlags, resources: Resource[]) {
    this.#draft = draft;
    this.#flags = flags;
    this.#resources = new Map(resources.map((resource) => [idOf(resource), resource]));
    for (const resource of resources.filter((one) => this.#resources.get(idOf(one)) !== one)) {
      resource.at.take();
      draft.leaveOut(resource.at, idOf(resource), "A later document replaces it.");
    }
  }

  run(): void {
    // In the order in which they refer to one another.
    const converters: Record<string, (resource: Resource) => void> = {
      AssumeRolePolicy: (one) => this.#trustPolicy(one),
      Policy: (one) => this.#policy(one),
      Role: (one) => this.#role(one),
      User: (one) => this.#user(one),
      Group: (one) => this.#group(one),
      PolicyAttachment: (one) => this.#attachment(one),
    };
    const resources = [...this.#resources.values()];
    for (const [kind, convert] of Object.entries(converters)) {
      for (const one of resources.filter((resource) => resource.kind === kind)) {
        this.#draft.attempt(one.at, idOf(one), () => convert(one));
      }
    }
    for (const one of resources.filter(({ kind }) => !Object.hasOwn(converters, kind))) {
      one.at.take();
      this.#draft.leaveOut(one.at, idOf(one), "The operator has no such kind.");
    }
  }

  #declare(resource: Resource, section: IamSection, key: string, body: Item["body"]): Item {
    const item = this.#draft.declare(resource.at, section, key, body);
    this.#declared.set(idOf(resource), item);
    return item;
  }

  /** What `kubectl get` saved holds the real name. Under another, a grant would go to some other role. */
  #awsName({ at, name }: Resource, override?: Field): string {
    const expected = (this.#flags.resourcePrefix ?? "") + (override?.text() ?? name);
    const arn = at.get("status").get("arn");
    const real = arn.text()?.replace(/.*\//, "") ?? expected;
    return real === expected ? real : arn.refuse(`names it ${real}, not ${expected}. Check --resource-prefix.`);
  }

  #target(kind: string, reference: Field, from: Resource): string {
    const namespace = reference.get("namespace").text();
    const id = idOf({ kind, namespace: namespace ?? from.namespace, name: reference.get("name").required() });
    if (!namespace) {
      const problem = `${reference.name} has no namespace, so the operator may never have followed it.`;
      this.#draft.note(reference, `${problem} It is taken to mean ${id}.`);
    }
    return id;
  }

  #resolve(id: string): Item {
    const item = this.#declared.get(id);
    if (!item) throw new Mistyped(`${id} is ${this.#resources.has(id) ? "left out" : "in none of the files"}.`);
    return item;
  }

  #trustPolicy(resource: Resource): void {
    const document = policyOf(statementsIn(resource.spec.get("statement")));
    this.#declare(resource, "trustPolicies", `${resource.namespace}.${resource.name}`, { ...document });
  }

  #policy(resource: Resource): void {
    const { spec } = resource;
    this.#declare(resource, "policies", this.#awsName(resource, spec.get("awsPolicyName")), {
      description: spec.get("description").text(),
      document: policyOf(statementsIn(spec.get("statement"))),
    });
  }

  /** The statement that `addIRSAPolicy` adds, so that the role can be adopted as it is. */
  #irsaStatements({ spec, namespace, name }: Resource): Statement[] {
    const provider = this.#flags.oidcProviderArn;
    if (!spec.get("addIRSAPolicy").flag() || !provider) return [];
    return [irsaStatement(provider, [serviceAccountUsername({ namespace, serviceAccount: name })])];
  }

  #trustOf(role: Resource): unknown {
    const { spec } = role;
    const own = statementsIn(spec.get("assumeRolePolicy"));
    const reference = spec.get("assumeRolePolicyRef");
    const refers = reference.get("name").isSet;
    if (refers && own.length > 0) spec.refuse("has both assumeRolePolicy and assumeRolePolicyRef.");
    if (spec.get("addIRSAPolicy").flag()) {
      reference.take();
      if (refers) this.#draft.leaveOut(reference, reference.name, "The operator ignores it when addIRSAPolicy is set.");
    } else if (refers) {
      return this.#resolve(this.#target("AssumeRolePolicy", reference, role)).key;
    } else if (own.length === 0) {
      this.#draft.note(role.at, `${idOf(role)} trusts no one, so the operator never made it. Lanyard would.`);
    }
    const statements = [...own, ...this.#irsaStatements(role)];
    return statements.length > 0 ? policyOf(statements) : undefined;
  }

  #role(resource: Resource): void {
    const { spec, at, namespace, name } = resource;
    const [trusts, creates] = [spec.get("addIRSAPolicy").flag(), spec.get("createServiceAccount").flag()];
    const workload = (trusts || creates) && spelt({ kind: "irsa", namespace, serviceAccount: name });
    const role = this.#declare(resource, "roles", this.#awsName(resource, spec.get("awsRoleName")), {
      description: spec.get("description").text(),
      maxSessionDuration: spec.get("maxSessionDuration").take(),
      trust: this.#trustOf(resource),
    });
    if (!workload) return;
    if (!this.#draft.fallback) {
      this.#draft.leaveOut(at, `the service account ${workload}`, "Name its cluster with --cluster.");
      return;
    }
    const cluster = this.#draft.cluster(at);
    if (creates) cluster.settings.createServiceAccounts = true;
    // Apart from the role, so that its pods are provided for before the role is adopted.
    const grant = { irsa: [workload], trust: trusts ? undefined : "check" };
    const granted = this.#draft.grant(at, cluster, `role/${role.key}`, grant);
    granted.needs = [role];
    if (!creates)
      granted.caveats.push(`${idOf(resource)} has no createServiceAccount, but Lanyard annotates ${workload}.`);
    const labels = at.get("metadata").get("labels");
    if (creates && labels.take())
      granted.caveats.push(`${labels.name} are not copied to the service account ${workload}.`);
  }

  #user(resource: Resource): void {
    const { spec, at, namespace, name } = resource;
    const delivery = (key: string, suffix: string) => {
      if (!spec.get(key).flag()) return undefined;
      const secret = `the Secret ${namespace}/${name}-${suffix}`;
      this.#draft.note(
        at,
        `The credential in ${secret} cannot be adopted. Once you delete it, Lanyard makes a new one.`,
      );
      if (this.#draft.fallback) {
        return { kubernetesSecret: { clusters: this.#draft.cluster(at).match, namespace, name: `${name}-${suffix}` } };
      }
      this.#draft.leaveOut(at, secret, "Name its cluster with --cluster.");
      return true;
    };
    this.#declare(resource, "users", this.#awsName(resource), {
      loginProfile: delivery("createLoginProfile", "login"),
      accessKey: delivery("createProgrammaticAccess", "accesskey"),
    });
  }

  #group(resource: Resource): void {
    const members: Item[] = [];
    this.#draft.each(resource.spec.get("users"), (reference) => {
      members.push(this.#resolve(this.#target("User", reference, resource)));
    });
    const group = this.#declare(resource, "groups", this.#awsName(resource), { users: members.map(({ key }) => key) });
    for (const member of members) member.needs = [...(member.needs ?? []), group];
  }

  #attachment(resource: Resource): void {
    const { spec } = resource;
    const target = spec.get("target");
    const type = target.get("type").required().toLowerCase();
    const kind = ["Role", "User", "Group"].find((one) => one.toLowerCase() === type);
    const holder = this.#resolve(
      this.#target(kind ?? target.refuse("must be a Role, User or Group."), target, resource),
    );
    const policy = orProblem(() => {
      const external = spec.get("externalPolicy").get("arn").text();
      const reference = spec.get("policy");
      if (external && reference.get("name").isSet) spec.refuse("has both policy and externalPolicy.");
      return { name: external ?? this.#resolve(this.#target("Policy", reference, resource)).key };
    });
    if ("name" in policy) {
      holder.body.policies = [...new Set([...((holder.body.policies as string[]) ?? []), policy.name])];
    } else if (this.#draft.items.delete(holder)) {
      this.#draft.leaveOut(resource.at, holder.label, `${policy.problem} That policy could hold a Deny.`);
    }
  }
}

export function importOperator(draft: Draft, manifests: Field[], flags: OperatorFlags): void {
  const resources = manifests.flatMap((at) => {
    const resource = draft.attempt(at, "a manifest", (): Resource => {
      const metadata = at.get("metadata");
      const [name, namespace = "default"] = [metadata.get("name").required(), metadata.get("namespace").text()];
      return { at, spec: at.get("spec"), kind: at.get("kind").required(), namespace, name };
    });
    return resource ?? [];
  });
  new Converter(draft, flags, resources).run();
}
