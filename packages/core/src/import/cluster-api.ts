/** Cluster API's AWSManagedControlPlane. */

import { sameData } from "../digest.ts";
import { ARN_FIELD, AUTH_KEYS, type Row } from "../documents/aws-auth/read.ts";
import { authKeyOf } from "../plan/desired/row.ts";
import type { Draft } from "./draft.ts";
import { authenticationModeIn, importEntries, rowIn } from "./entries.ts";
import type { Field } from "./field.ts";

export function importControlPlane(draft: Draft, controlPlane: Field): void {
  const spec = controlPlane.get("spec");
  const cluster = draft.cluster(spec, { name: spec.get("eksClusterName").text(), region: spec.get("region").text() });
  draft.onlyOne("control plane", cluster, controlPlane);
  if (spec.get("associateOIDCProvider").flag()) cluster.settings.oidc = true;

  const mode = authenticationModeIn(spec.get("accessConfig"));
  cluster.authenticationMode ??= mode;
  importEntries(draft, cluster, spec.get("accessEntries"), mode ?? "CONFIG_MAP");

  for (const key of AUTH_KEYS) {
    const written: Row[] = [];
    draft.each(spec.get("iamAuthenticatorConfig").get(key), (mapping) => {
      const row = rowIn(mapping, mapping.get(ARN_FIELD[key]));
      if (row.arn && authKeyOf(row.arn) !== key)
        mapping.refuse(`belongs under ${authKeyOf(row.arn)}, so Cluster API refuses it.`);
      if (written.some((one) => sameData(one, row))) mapping.refuse("repeats an earlier one, so Cluster API skips it.");
      written.push(row);
      cluster.rows.push({ where: mapping.where, key, row });
    });
  }
}
