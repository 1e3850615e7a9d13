import { ConfigError, loadConfig } from "../src/config/load.ts";

export const ACCOUNT = "111122223333";
export const OTHER_ACCOUNT = "444455556666";
export const NOW = Date.UTC(2027, 0, 31, 12);

export const aCluster = (name = "prod", tags = {}, { account = ACCOUNT, region = "eu-west-1" } = {}) => ({
  arn: `arn:aws:eks:${region}:${account}:cluster/${name}`,
  account,
  region,
  name,
  tags,
});

/** From `role/<path><name>` or `user/<path><name>`. */
export function aPrincipal(resource, tags = {}, { account = ACCOUNT, ...rest } = {}) {
  const [, type, path, name] = /^(\w+)(.*\/)(.+)$/.exec(resource);
  const arn = `arn:aws:iam::${account}:${resource}`;
  return { arn, id: `AROA${name}`, account, type, path, name, tags, groups: [], ...rest };
}

export const configOf = (body) => loadConfig(`version: 1\n${body}`).config;

/** What `loadConfig` says of a file that it must refuse. */
export function refusalOf(text, file = "lanyard.yaml") {
  try {
    loadConfig(text, file);
  } catch (error) {
    if (error instanceof ConfigError) return error.message;
    throw error;
  }
  throw new Error("The file was accepted.");
}
