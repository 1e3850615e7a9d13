/** What every definition has: one version, a status subresource, and conditions. */

import { type FieldSchema, listField, objectField, stringField } from "./schema.ts";

export interface PrinterColumn {
  name: string;
  type: "string" | "date";
  jsonPath: string;
  /** 1 shows it only with `-o wide`. */
  priority?: 1;
}

export interface CustomKind {
  group: string;
  version: string;
  kind: string;
  plural: string;
  shortNames?: string[];
  description: string;
  spec: FieldSchema;
  /** Beside `observedGeneration` and `conditions`. */
  status: Record<string, FieldSchema>;
  /** Beside Ready, Reason and Age. */
  columns: PrinterColumn[];
}

const generationField = (description: string): FieldSchema => ({ type: "integer", format: "int64", description });

const CONDITIONS = listField(
  "Ready is True once the request is granted. Stalled is True when it is denied, and waiting will not help.",
  objectField(
    "One condition.",
    {
      type: stringField("Ready, Reconciling or Stalled."),
      status: stringField("Whether it holds.", { enum: ["True", "False", "Unknown"] }),
      reason: stringField("Why, in one word that does not change between versions."),
      message: stringField("Why, and what to do about it.", { maxLength: 32_768 }),
      lastTransitionTime: stringField("When the status last changed.", { format: "date-time" }),
      observedGeneration: generationField("The generation that this condition is about."),
    },
    { required: ["type", "status", "reason", "message", "lastTransitionTime"] },
  ),
  { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] },
);

const statusField = (fields: Record<string, FieldSchema>) =>
  objectField(
    "Lanyard's answer. It writes this, and never acts on what it finds here.",
    {
      observedGeneration: generationField("The generation that the answer is about; -1 until there is one."),
      conditions: CONDITIONS,
      ...fields,
    },
    // Flux takes a resource with no status for ready.
    { default: { observedGeneration: -1 } },
  );

export const readyColumn = (name: string, field: string): PrinterColumn => ({
  name,
  type: "string",
  jsonPath: `.status.conditions[?(@.type=="Ready")].${field}`,
});

export function customResourceDefinition(custom: CustomKind) {
  const { group, version, kind, plural, shortNames, description, spec, status, columns } = custom;
  const age: PrinterColumn = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), ...(shortNames && { shortNames }) },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [readyColumn("Ready", "status"), readyColumn("Reason", "reason"), ...columns, age],
          schema: { openAPIV3Schema: objectField(description, { spec, status: statusField(status) }) },
        },
      ],
    },
  };
}
