import { conflict, pending, sameData } from "@lanyard/core";
import type { Site } from "../cluster/site.ts";
import { markIn } from "../declared/estate.ts";
import { describeSecret, readSecret } from "../declared/secrets.ts";
import { Blocked } from "../errors.ts";
import { type ConfigMap, corePath } from "../kubernetes/client.ts";
import type { Kind } from "../pass/kind.ts";
import { objectKind } from "./objects.ts";

/** Names where the value comes from, and never holds it: specs reach the table and events. */
export interface SecretSpec {
  /** The secret in Secrets Manager that it is a true copy of. */
  copyOf?: string;
}

export function secretKind(site: Site): Kind<SecretSpec> {
  async function dataFor({ copyOf = "" }: SecretSpec) {
    const { pass } = site;
    const source = await describeSecret(pass, copyOf);
    if (source && markIn(source.Tags)?.deployment !== pass.runtime.deployment) {
      throw new Blocked(conflict("NotOwned", `Lanyard did not make the secret ${copyOf}, so it does not copy it.`));
    }
    const stored = source && !source.DeletedDate && (await readSecret(pass, copyOf));
    if (!stored) throw new Blocked(pending("Propagating", `Secrets Manager does not hold ${copyOf} yet.`));
    return Object.fromEntries(
      Object.entries(stored).map(([key, value]) => [key, Buffer.from(value).toString("base64")]),
    );
  }
  return {
    name: "secret",
    noun: "Secret",
    ...objectKind<SecretSpec, ConfigMap & { type?: string }>(site, {
      path: (namespace, name) => corePath("secrets", namespace, name),
      collections: [corePath("secrets")],
      specOf: async ({ data }, desired) => (desired && sameData(data, await dataFor(desired)) ? desired : {}),
      bodyOf: async (spec) => ({ apiVersion: "v1", kind: "Secret", type: "Opaque", data: await dataFor(spec) }),
    }),
  };
}
