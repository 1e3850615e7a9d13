/** Turns the `iam` section's keys into AWS's names, and checks everything that IAM would refuse. */

import { parseArn, REGION } from "../../arn.ts";
import { type PolicyDocument, policySize } from "../../documents/iam-policy/document.ts";
import { sortedSet } from "../../plan/desired/identity.ts";
import { isOwnRole } from "../../principals.ts";
import { suggest } from "../../typed.ts";
import { standingGrant } from "../grants.ts";
import type { StandingGrant } from "../types.ts";
import { type DeclaredFields, declaredFields } from "./schema.ts";
import type { DeclaredIam, Delivery, Permissions, Section } from "./types.ts";

type Path = (string | number)[];
type Report = (path: Path, message: string) => void;

const NAME = /^[\w+=,.@-]+$/;
// A pool's name follows its region's, which may take up to 15 characters and a hyphen.
const NAME_LIMITS = { policies: 128, roles: 64, users: 64, groups: 128, nodePools: 48 };
const INLINE_LIMITS = { roles: 10_240, users: 2048, groups: 5120 };
/** The most that a raised quota allows. A pool's baseline takes three of a role's. */
const ATTACHED_LIMITS = { roles: 25, users: 20, groups: 10, nodePools: 22 };
const GROUPS_PER_USER = 10;

class Resolver {
  readonly #fields: DeclaredFields;
  readonly #secrets = new Map<string, string>();
  readonly report: Report;

  constructor(fields: DeclaredFields, report: Report) {
    this.#fields = fields;
    this.report = report;
  }

  nameOf(section: Section, key: string): string {
    return this.#fields[section][key]?.name ?? this.#fields.prefix + key;
  }

  /** Each item of a section, with its name checked. */
  each<S extends Section, T>(section: S, resolve: (item: DeclaredFields[S][string], key: string, name: string) => T) {
    const seen = new Map<string, { key: string; region?: string }[]>();
    return Object.entries(this.#fields[section]).map(([key, item]) => {
      const name = this.nameOf(section, key);
      const fault = (message: string) => this.report([section, key], message);
      const limit = NAME_LIMITS[section];
      if (!NAME.test(name)) fault(`"${name}" is not a name that IAM allows: use letters, digits and + = , . @ _ -`);
      if (name.length > limit) fault(`"${name}" has ${name.length} characters, and the limit is ${limit}.`);
      // Pools in two regions may share a name, since each role's begins with its region.
      const { region } = item as { region?: string };
      const namesakes = seen.get(name.toLowerCase()) ?? [];
      const twin = namesakes.find((other) => !region || !other.region || region === other.region);
      if (twin) fault(`"${name}" is also the name of ${twin.key}.`);
      if (section === "roles" && isOwnRole({ type: "role", name })) fault(`"${name}" is kept for Lanyard's own role.`);
      seen.set(name.toLowerCase(), [...namesakes, { key, region }]);
      return { ...resolve(item, key, name), key, name };
    });
  }

  reference(section: "policies" | "users", key: string, path: Path): string {
    const items = this.#fields[section];
    if (!Object.hasOwn(items, key))
      this.report(path, `"${key}" is not declared under iam.${section}. ${suggest(key, Object.keys(items))}`);
    return this.nameOf(section, key);
  }

  attached(section: keyof typeof ATTACHED_LIMITS, key: string, policies: string[]): string[] {
    const limit = ATTACHED_LIMITS[section];
    if (policies.length > limit) this.report([section, key, "policies"], `IAM allows at most ${limit} here.`);
    const resolved = policies.map((policy, index) => {
      const path = [section, key, "policies", index];
      if (!/^arn:/i.test(policy)) return this.reference("policies", policy, path);
      const { service, account, resource = "" } = parseArn(policy) ?? {};
      if (service !== "iam" || !account || !/^policy\/[^\s*]+$/.test(resource)) {
        this.report(path, `"${policy}" is not the ARN of a policy.`);
      }
      return policy;
    });
    return sortedSet(resolved);
  }

  permissions(section: keyof typeof INLINE_LIMITS, key: string, { policies, inlinePolicies }: Permissions) {
    const path = [section, key, "inlinePolicies"];
    this.fits(Object.values(inlinePolicies), INLINE_LIMITS[section], path);
    for (const name of Object.keys(inlinePolicies)) {
      if (!NAME.test(name) || name.length > 128) this.report([...path, name], "It is not a name that IAM allows.");
    }
    return { policies: this.attached(section, key, policies), inlinePolicies };
  }

  fits(documents: PolicyDocument[], limit: number, path: Path): void {
    const size = documents.reduce((sum, document) => sum + policySize(document), 0);
    if (size > limit) this.report(path, `It has ${size} characters, and IAM's limit is ${limit}.`);
  }

  delivery(key: string, field: "loginProfile" | "accessKey"): Delivery | undefined {
    const delivery = this.#fields.users[key]?.[field];
    if (!delivery?.kubernetesSecret) return delivery && {};
    const words =
      this.nameOf("users", key)
        .toLowerCase()
        .match(/[a-z0-9]+/g) ?? [];
    const { name = [...words, field === "accessKey" ? "accesskey" : "login"].join("-"), ...rest } =
      delivery.kubernetesSecret;
    const secret = `${rest.namespace}/${name}`;
    const twin = this.#secrets.get(secret);
    if (twin) this.report(["users", key, field, "kubernetesSecret"], `${secret} is also the Secret of ${twin}.`);
    this.#secrets.set(secret, `users.${key}.${field}`);
    return { kubernetesSecret: { ...rest, name } };
  }

  boundary(own: string | undefined, path: Path): string | undefined {
    const { boundary } = this.#fields;
    if (own && boundary && own !== boundary) this.report([...path, "boundary"], "It must be the same as iam.boundary.");
    return own ?? boundary;
  }

  trust(trust: string | PolicyDocument | undefined, path: Path): PolicyDocument | undefined {
    const known = Object.keys(this.#fields.trustPolicies);
    if (typeof trust === "string" && !known.includes(trust)) {
      this.report(path, `"${trust}" is not declared under iam.trustPolicies. ${suggest(trust, known)}`);
      return undefined;
    }
    const document = typeof trust === "string" ? this.#fields.trustPolicies[trust] : trust;
    if (document) this.fits([document], 8192, path);
    return document;
  }
}

/** Without a region of its own, a pool takes the one that Lanyard runs in, which may be any. */
function sameAsPool(role: string, pool: string, region: string | undefined): boolean {
  const lead = role.slice(0, -pool.length - 1).toLowerCase();
  return role.toLowerCase() === `${lead}-${pool.toLowerCase()}` && (region ? lead === region : REGION.test(lead));
}

function resolveDeclared(fields: DeclaredFields, report: Report) {
  const resolver = new Resolver(fields, report);
  const { mode, path, boundary } = fields;
  const grants: StandingGrant[] = [];
  const declared: DeclaredIam = {
    mode,
    path,
    boundary,
    policies: resolver.each("policies", (policy, key, name) => {
      if (boundary?.toLowerCase().endsWith(`:policy${path}${name}`.toLowerCase())) {
        report(["policies", key], "It is iam.boundary, which Lanyard may never change. Make the boundary elsewhere.");
      }
      resolver.fits([policy.document], 6144, ["policies", key, "document"]);
      return policy;
    }),
    roles: resolver.each("roles", ({ grants: own, ...role }, key, name) => {
      grants.push(...own.map((grant) => standingGrant({ type: "role", path, name, declared: true }, grant)));
      return {
        ...role,
        ...resolver.permissions("roles", key, role),
        trust: resolver.trust(role.trust, ["roles", key, "trust"]),
        boundary: resolver.boundary(role.boundary, ["roles", key]),
      };
    }),
    users: resolver.each("users", (user, key) => {
      const groups = Object.values(fields.groups).filter(({ users }) => users.includes(key)).length;
      if (groups > GROUPS_PER_USER)
        report(["users", key], `It is in ${groups} groups, and IAM allows ${GROUPS_PER_USER}.`);
      return {
        ...user,
        ...resolver.permissions("users", key, user),
        boundary: resolver.boundary(user.boundary, ["users", key]),
        loginProfile: resolver.delivery(key, "loginProfile"),
        accessKey: resolver.delivery(key, "accessKey"),
      };
    }),
    groups: resolver.each("groups", (group, key) => ({
      ...group,
      ...resolver.permissions("groups", key, group),
      users: sortedSet(group.users.map((user, at) => resolver.reference("users", user, ["groups", key, "users", at]))),
    })),
    nodePools: resolver.each("nodePools", (pool, key, name) => {
      if (pool.instanceProfile && (pool.name || pool.policies.length > 0)) {
        report(["nodePools", key], "Give either instanceProfile, or name and policies for a managed role, not both.");
      }
      const twin = Object.keys(fields.roles).find((role) =>
        sameAsPool(resolver.nameOf("roles", role), name, pool.region),
      );
      if (twin && !pool.instanceProfile)
        report(["nodePools", key], `Its role's name is also the name of roles.${twin}.`);
      return { ...pool, policies: resolver.attached("nodePools", key, pool.policies) };
    }),
  };
  return { declared, grants };
}

export const declaredSchema = declaredFields.transform((parsed, context) =>
  resolveDeclared(parsed, (path, message) => context.addIssue({ code: "custom", path, message })),
);
