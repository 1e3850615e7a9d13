import { conflict, pending, sameData } from "@lanyard/core";
import { markIn } from "../../aws/iam.ts";
import { describeSecret, readSecret } from "../../aws/secrets.ts";
import { Blocked } from "../../errors.ts";
import { type ConfigMap, corePath } from "../../kubernetes/client.ts";
import { CLUSTER } from "../../state/jobs.ts";
import type { ClusterKind, KindContext } from "./kind.ts";
import { objectKind } from "./objects.ts";

/** Names where the value comes from, and never holds it: specs reach the table and events. */
export interface SecretSpec {
  /** The secret in Secrets Manager that it is a true copy of. */
  copyOf?: string;
}

export function secretKind(context: KindContext): ClusterKind<SecretSpec> {
  const { pass } = context;
  async function dataFor({ copyOf = "" }: SecretSpec) {
    const source = await describeSecret(pass.aws, copyOf);
    if (source && markIn(source.Tags)?.deployment !== pass.runtime.deployment) {
      throw new Blocked(conflict("NotOwned", `Lanyard did not make the secret ${copyOf}, so it does not copy it.`));
    }
    const stored = source && !source.DeletedDate && (await readSecret(pass.aws, copyOf));
    if (!stored) throw new Blocked(pending("Propagating", `Secrets Manager does not hold ${copyOf} yet.`));
    return Object.fromEntries(
      Object.entries(stored).map(([key, value]) => [key, Buffer.from(value).toString("base64")]),
    );
  }
  const objects = objectKind<SecretSpec, ConfigMap & { type?: string }>(context, {
    path: (namespace, name) => corePath("secrets", namespace, name),
    collections: [corePath("secrets")],
    specOf: async ({ data }, desired) => (desired && sameData(data, await dataFor(desired)) ? desired : {}),
    bodyOf: async (spec) => ({ apiVersion: "v1", kind: "Secret", type: "Opaque", data: await dataFor(spec) }),
  });
  return {
    ...objects,
    name: "secret",
    noun: "Secret",
    needs: "edit",
    clusterWide: true,
    originOf: () => ({ job: CLUSTER }),
    // Without the section there are none, and Lanyard may not list Secrets.
    keys: pass.runtime.config.iam && objects.keys,
  };
}
