/** AWS's wire protocols, driven by the schemas that the SDK clients export. Those are internal, so only this file reads them. */

import { NormalizedSchema } from "@smithy/core/schema";
import { type AwsError, refuse, type Service } from "./service.ts";

export interface WireRequest {
  method: string;
  url: URL;
  headers: Record<string, string | undefined>;
  body: string;
}

export interface WireResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

type Schema = NormalizedSchema;
type Fields = Record<string, unknown>;
type Operation = [number, string, string, { http?: [string, string, number] }, never, never];

const operationOf = (service: Service, action: string) =>
  (service.sdk as Record<string, Operation>)[`${action}$`] as Operation;

function scalar(schema: Schema, text: string): unknown {
  if (schema.isNumericSchema()) return Number(text);
  return schema.isBooleanSchema() ? text === "true" : text;
}

function fromForm(schema: Schema, form: URLSearchParams, at: string, ec2: boolean): unknown {
  if (at && ![...form.keys()].some((key) => key === at || key.startsWith(`${at}.`))) return undefined;
  if (schema.isListSchema()) {
    const items: unknown[] = [];
    const next = () => fromForm(schema.getValueSchema(), form, `${at}${ec2 ? "" : ".member"}.${items.length + 1}`, ec2);
    for (let item = next(); item !== undefined; item = next()) items.push(item);
    return items;
  }
  if (!schema.isStructSchema()) return at ? scalar(schema, form.get(at) ?? "") : {};
  const fields: Fields = {};
  for (const [name, member] of schema.structIterator()) {
    const { ec2QueryName, xmlName = name } = member.getMergedTraits();
    const key = ec2 ? String(ec2QueryName ?? xmlName).replace(/^./, (first) => first.toUpperCase()) : name;
    const value = fromForm(member, form, at ? `${at}.${key}` : key, ec2);
    if (value !== undefined) fields[name] = value;
  }
  return fields;
}

const escaped = (value: unknown) => String(value).replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
const element = (name: string, content: string) => `<${name}>${content}</${name}>`;

function toXml(schema: Schema, value: unknown): string {
  if (schema.isListSchema()) {
    const item = schema.getValueSchema();
    return (value as unknown[])
      .map((one) => element(item.getMergedTraits().xmlName ?? "member", toXml(item, one)))
      .join("");
  }
  if (schema.isMapSchema()) {
    const entry = ([key, one]: [string, unknown]) =>
      element("key", escaped(key)) + element("value", toXml(schema.getValueSchema(), one));
    return Object.entries(value as Fields)
      .map((pair) => element("entry", entry(pair)))
      .join("");
  }
  if (schema.isStructSchema()) {
    const present = [...schema.structIterator()].filter(([name]) => (value as Fields)[name] !== undefined);
    return present
      .map(([name, member]) =>
        element(member.getMemberTraits().xmlName ?? name, toXml(member, (value as Fields)[name])),
      )
      .join("");
  }
  if (schema.isUnitSchema()) return "";
  return value instanceof Date ? value.toISOString() : escaped(value);
}

function toJson(value: unknown): string {
  return JSON.stringify(value ?? {}, function (this: Fields, key, inner: unknown) {
    const raw = this[key];
    return raw instanceof Date ? raw.getTime() / 1000 : inner;
  });
}

const membersOf = (schema: Schema) => (schema.isStructSchema() ? [...schema.structIterator()] : []);

/** The member that is the whole body, if there is one. */
const payloadOf = (schema: Schema) => membersOf(schema).find(([, member]) => member.getMergedTraits().httpPayload)?.[0];

const routes = new WeakMap<object, { action: string; method: string; path: RegExp }[]>();

function decodeRest(service: Service, { method, url, body }: WireRequest) {
  const known =
    routes.get(service.sdk ?? {}) ??
    Object.keys(service.operations).map((action) => {
      const [verb = "", path = ""] = operationOf(service, action)[3].http ?? [];
      return { action, method: verb, path: new RegExp(`^${path.replace(/{(\w+)}/g, "(?<$1>[^/]+)")}$`) };
    });
  routes.set(service.sdk ?? {}, known);
  const route = known.find((one) => one.method === method && one.path.test(url.pathname));
  if (!route) return { action: `${method} ${url.pathname}`, input: {} };

  const shape = NormalizedSchema.of(operationOf(service, route.action)[4]);
  const payload = payloadOf(shape);
  const input: Fields = payload ? { [payload]: body } : JSON.parse(body || "{}");
  const labels = route.path.exec(url.pathname)?.groups ?? {};
  for (const [name, member] of shape.structIterator()) {
    const { httpLabel, httpQuery } = member.getMergedTraits();
    if (httpLabel) input[name] = decodeURIComponent(labels[name] ?? "");
    if (!httpQuery || !url.searchParams.has(httpQuery)) continue;
    input[name] = member.isListSchema()
      ? url.searchParams.getAll(httpQuery)
      : scalar(member, url.searchParams.get(httpQuery) ?? "");
  }
  return { action: route.action, input };
}

function decode(service: Service, request: WireRequest): { action: string; input: Fields } {
  if (service.protocol === "rest") return decodeRest(service, request);
  if (service.protocol === "json") {
    return {
      action: request.headers["x-amz-target"]?.split(".").at(-1) ?? "",
      input: JSON.parse(request.body || "{}"),
    };
  }
  const form = request.method === "GET" ? request.url.searchParams : new URLSearchParams(request.body);
  const action = form.get("Action") ?? "";
  if (!Object.hasOwn(service.operations, action)) return { action, input: {} };
  const schema = NormalizedSchema.of(operationOf(service, action)[4]);
  return { action, input: fromForm(schema, form, "", service.protocol === "ec2") as Fields };
}

export function decodeRequest(service: Service, request: WireRequest): { action: string; input: Fields } {
  const decoded = decode(service, request);
  if (Object.hasOwn(service.operations, decoded.action)) return decoded;
  return refuse("InvalidAction", `The sandbox does not serve ${decoded.action}.`);
}

const JSON_TYPE = { "content-type": "application/x-amz-json-1.0" };
const XML_TYPE = { "content-type": "text/xml" };

function encodeRest(schema: Schema, result: Fields): WireResponse {
  const payload = payloadOf(schema);
  if (!payload) return { status: 200, headers: JSON_TYPE, body: toJson(result) };
  const headers = membersOf(schema).flatMap(([name, member]) => {
    const { httpHeader } = member.getMergedTraits();
    return httpHeader && result[name] ? [[httpHeader.toLowerCase(), String(result[name])]] : [];
  });
  return { status: 200, headers: { ...JSON_TYPE, ...Object.fromEntries(headers) }, body: String(result[payload]) };
}

export function encodeResult(service: Service, action: string, result: unknown): WireResponse {
  if (service.protocol === "json") return { status: 200, headers: JSON_TYPE, body: toJson(result) };
  if (service.protocol === "rest")
    return encodeRest(NormalizedSchema.of(operationOf(service, action)[5]), result as Fields);
  const content = toXml(NormalizedSchema.of(operationOf(service, action)[5]), result ?? {});
  const body = element(`${action}Response`, service.protocol === "ec2" ? content : element(`${action}Result`, content));
  return { status: 200, headers: XML_TYPE, body };
}

export function encodeError(protocol: Service["protocol"], { name, message, status }: AwsError): WireResponse {
  if (protocol === "json" || protocol === "rest") {
    return { status, headers: { ...JSON_TYPE, "x-amzn-errortype": name }, body: toJson({ __type: name, message }) };
  }
  const error = element("Error", element("Code", name) + element("Message", escaped(message)));
  const body = protocol === "ec2" ? element("Response", element("Errors", error)) : element("ErrorResponse", error);
  return { status, headers: XML_TYPE, body };
}
