/** Cluster API's AWSManagedControlPlane. */

import { ARN_FIELD, AUTH_KEYS } from "../documents/aws-auth/read.ts";
import type { Draft } from "./draft.ts";
import { importEntries } from "./entries.ts";
import type { Field } from "./field.ts";

export function importControlPlane(draft: Draft, controlPlane: Field): void {
  const spec = controlPlane.get("spec");
  const cluster = draft.cluster(spec, { name: spec.get("eksClusterName").text(), region: spec.get("region").text() });
  draft.onlyOne("control plane", cluster, controlPlane);
  if (spec.get("associateOIDCProvider").flag()) cluster.settings.oidc = true;

  const mode = spec.get("accessConfig").get("authenticationMode").text()?.toUpperCase();
  importEntries(draft, cluster, spec.get("accessEntries"), mode);

  const mappings = spec.get("iamAuthenticatorConfig");
  if (mappings.isSet && mode === "API") {
    mappings.take();
    draft.leaveOut(mappings, mappings.name, "The authentication mode is api, so it gives nothing.");
    return;
  }
  for (const key of AUTH_KEYS) {
    draft.each(mappings.get(key), (mapping) => {
      const arn = mapping.get(ARN_FIELD[key]).required();
      const row = { arn, username: mapping.get("username").text() ?? "", groups: mapping.get("groups").texts() };
      cluster.rows.push({ where: mapping.where, row });
    });
  }
}
