/**
 * A cluster's placeholders have no value while the file is read. Values of the right form stand in for them, so that
 * every field is checked as strictly as ever, and the placeholders are then put back.
 */

import type { Placeholder, PlaceholderValues } from "../../placeholders.ts";

const STAND_INS: Record<Placeholder, string> = {
  partition: "aws-qzxp",
  account: "000090817263",
  region: "qz-xr-0",
  cluster: "qzx0c",
  namespace: "qzx0n",
};

export const standInsFor = (names: readonly Placeholder[]): PlaceholderValues =>
  Object.fromEntries(names.map((name) => [name, STAND_INS[name]]));

export const restorePlaceholders = (text: string, standIns: PlaceholderValues): string =>
  Object.entries(standIns).reduce((restored, [name, standIn]) => restored.replaceAll(standIn, `{${name}}`), text);
