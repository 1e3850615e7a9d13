/** kubectl sends what its own subcommands make as protobuf. This reads the fields of those that are served. */

type Shape = Record<number, string | [name: string, kind: "map" | "bytes" | "strings" | Shape | [Shape]]>;

const METADATA: Shape = {
  1: [
    "metadata",
    { 1: "name", 3: "namespace", 6: "resourceVersion", 11: ["labels", "map"], 12: ["annotations", "map"] },
  ],
};
const BINDING: Shape = {
  2: ["subjects", [{ 1: "kind", 2: "apiGroup", 3: "name", 4: "namespace" }]],
  3: ["roleRef", { 1: "apiGroup", 2: "kind", 3: "name" }],
};
const RULE: Shape = {
  1: ["verbs", "strings"],
  2: ["apiGroups", "strings"],
  3: ["resources", "strings"],
  4: ["resourceNames", "strings"],
  5: ["nonResourceURLs", "strings"],
};
const ATTRIBUTES: Shape = {
  1: ["resourceAttributes", { 1: "namespace", 2: "verb", 3: "group", 5: "resource", 6: "subresource", 7: "name" }],
  2: ["nonResourceAttributes", { 1: "path", 2: "verb" }],
};
const SHAPES: Record<string, Shape> = {
  configmaps: { 2: ["data", "map"] },
  secrets: { 2: ["data", "bytes"], 3: "type" },
  rolebindings: BINDING,
  clusterrolebindings: BINDING,
  pods: { 2: ["spec", { 2: ["containers", [{ 1: "name", 2: "image" }]], 8: "serviceAccountName" }] },
  roles: { 2: ["rules", [RULE]] },
  clusterroles: {
    2: ["rules", [RULE]],
    3: ["aggregationRule", { 1: ["clusterRoleSelectors", [{ 1: ["matchLabels", "map"] }]] }],
  },
  selfsubjectaccessreviews: { 2: ["spec", ATTRIBUTES] },
};

/** The length-delimited fields. Integers, the only other type that these messages use, are skipped. */
function fieldsIn(bytes: Buffer): [number, Buffer][] {
  const fields: [number, Buffer][] = [];
  let at = 0;
  const varint = (): number => {
    const byte = bytes[at++] ?? 0;
    return byte < 128 ? byte : byte - 128 + 128 * varint();
  };
  while (at < bytes.length) {
    const [tag, length] = [varint(), varint()];
    if (tag % 8 !== 2) continue;
    fields.push([tag >> 3, bytes.subarray(at, at + length)]);
    at += length;
  }
  return fields;
}

function read(bytes: Buffer, shape: Shape): Record<string, unknown> {
  const message: Record<string, unknown> = {};
  for (const [number, content] of fieldsIn(bytes)) {
    const field = shape[number];
    if (typeof field === "string" && content.length > 0) message[field] = content.toString();
    if (typeof field !== "object") continue;
    const [name, kind] = field;
    if (kind === "strings") {
      message[name] = [...((message[name] as string[]) ?? []), content.toString()];
    } else if (typeof kind === "string") {
      const entry = new Map(fieldsIn(content));
      message[name] = {
        ...(message[name] as object),
        [String(entry.get(1))]: entry.get(2)?.toString(kind === "bytes" ? "base64" : "utf8") ?? "",
      };
    } else {
      message[name] = Array.isArray(kind)
        ? [...((message[name] as object[]) ?? []), read(content, kind[0])]
        : read(content, kind);
    }
  }
  return message;
}

export function fromProtobuf(resource: string, body: Buffer): Record<string, unknown> {
  const wrapped = new Map(fieldsIn(body.subarray("k8s\0".length))).get(2);
  return read(wrapped ?? Buffer.alloc(0), { ...METADATA, ...SHAPES[resource] });
}
