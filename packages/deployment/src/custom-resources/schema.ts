/** The part of OpenAPI that the definitions use. Each description is what `kubectl explain` shows. */

export interface FieldSchema {
  type?: "object" | "array" | "string" | "integer" | "boolean";
  description?: string;
  properties?: Record<string, FieldSchema>;
  additionalProperties?: FieldSchema;
  items?: FieldSchema;
  required?: string[];
  default?: unknown;
  nullable?: boolean;
  enum?: string[];
  format?: string;
  pattern?: string;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  allOf?: FieldSchema[];
  oneOf?: FieldSchema[];
  "x-kubernetes-preserve-unknown-fields"?: true;
  "x-kubernetes-int-or-string"?: true;
  "x-kubernetes-list-type"?: "map";
  "x-kubernetes-list-map-keys"?: string[];
  "x-kubernetes-validations"?: { rule: string; message: string }[];
}

export const UNTYPED: FieldSchema = { "x-kubernetes-preserve-unknown-fields": true };

export const stringField = (description: string, more?: FieldSchema): FieldSchema => ({
  type: "string",
  description,
  ...more,
});

export const booleanField = (description: string): FieldSchema => ({ type: "boolean", description });

export const listField = (description: string, items: FieldSchema, more?: FieldSchema): FieldSchema => ({
  type: "array",
  description,
  items,
  ...more,
});

export const objectField = (
  description: string,
  properties: Record<string, FieldSchema>,
  more?: FieldSchema,
): FieldSchema => ({ type: "object", description, properties, ...more });

export const mapField = (description: string, additionalProperties: FieldSchema): FieldSchema => ({
  type: "object",
  description,
  additionalProperties,
});

/** A CEL rule, which the API server checks on every write. */
export const celRule = (rule: string, message: string): FieldSchema => ({
  "x-kubernetes-validations": [{ rule, message }],
});

export const POLICY_CONDITION_FIELD = mapField(
  "When the statement applies: by operator and then by key, as in IAM.",
  mapField("Each key, with its value or a list of values.", UNTYPED),
);
