import { CLUSTER_NAME, parseClusterArn, REGION, ungrouped } from "../../arn.ts";
import type { Cluster, Tags } from "../../model.ts";
import { Mistyped } from "../../typed.ts";

/** The clusters that a principal's tag is for: one name, or tags that must all hold. */
export interface Selector {
  account?: string;
  region?: string;
  name?: string;
  tags?: Tags;
}

/** Throws `Mistyped`. */
export function parseSelector(text: string): Selector {
  const named = parseClusterArn(text.trim());
  if (named) return named;
  const selector: Selector = {};
  const parts = text.split(":");
  if (parts.length > 1) parts[0] = ungrouped(parts[0]?.trim() ?? "");
  const leads = (form: RegExp) => parts.length > 1 && form.test(parts[0]?.trim().toLowerCase() ?? "");
  if (leads(/^\d{12}$/)) selector.account = parts.shift()?.trim();
  if (leads(REGION)) selector.region = parts.shift()?.trim().toLowerCase();
  if (leads(/^\d+$/)) throw new Mistyped(`"${parts[0]}" cannot stand there: an account id has 12 digits and is first.`);

  const rest = parts.join(":").trim();
  if (CLUSTER_NAME.test(rest)) return { ...selector, name: rest };
  if (!rest.includes("=")) {
    throw new Mistyped(`"${text}" is not a cluster's name, or tags such as env=dev, after an optional account:region:`);
  }
  const pairs = rest.split("+").map((pair): [string, string] => {
    const [, key, value] = /^([^=]+)=(.*)$/.exec(pair.trim()) ?? [];
    if (!key || value === undefined) throw new Mistyped(`"${pair}" is not key=value. Join tags as env=dev+team=web.`);
    return [key.trim(), value.trim()];
  });
  if (new Map(pairs).size < pairs.length) throw new Mistyped(`"${rest}" gives one key twice. Write a tag for each.`);
  return { ...selector, tags: Object.fromEntries(pairs) };
}

export function formatSelector({ account, region, name, tags = {} }: Selector): string {
  const pairs = Object.entries(tags).map(([key, value]) => `${key}=${value}`);
  return [account, region, name ?? pairs.join("+")].filter(Boolean).join(":");
}

export function selects({ account, region, name, tags = {} }: Selector, ownAccount: string, cluster: Cluster): boolean {
  return (
    (account ?? ownAccount) === cluster.account &&
    (region ?? cluster.region) === cluster.region &&
    (name ?? cluster.name) === cluster.name &&
    Object.entries(tags).every(([key, value]) => cluster.tags[key] === value)
  );
}
