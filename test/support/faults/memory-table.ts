/** The DynamoDB that Lanyard uses, at a fraction of dynalite's cost. A test holds it to dynalite's answers. */

import { AwsError } from "@lanyard/sandbox";

const scalar = (value) => (value?.N === undefined ? (value?.S ?? value?.BOOL) : Number(value.N));
const order = (a, b) => (a < b ? -1 : Number(a > b));

const OPERATORS = { "=": "===", "<>": "!==", AND: "&&", OR: "||", NOT: "!" };
const TOKEN = /attribute_(not_)?exists\((#\w+)\)|begins_with\((#\w+), (:\w+)\)|[#:]\w+|<>|[<>]=?|=|\w+/g;
const compiled = new Map();

/** Lanyard names the attribute `x` `#x`, so an expression means the same in every request. */
function compile(expression) {
  const source = expression.replace(TOKEN, (token, not, attribute, text, prefix) => {
    if (attribute) return `(item.${attribute.slice(1)} ${not ? "===" : "!=="} undefined)`;
    if (text) return `scalar(item.${text.slice(1)}).startsWith(scalar(values["${prefix}"]))`;
    if (token.startsWith("#")) return `scalar(item.${token.slice(1)})`;
    if (token.startsWith(":")) return `scalar(values["${token}"])`;
    return OPERATORS[token] ?? token;
  });
  return new Function("item", "values", "scalar", `return ${source}`);
}

function holds(expression, item, values) {
  if (!expression) return true;
  if (!compiled.has(expression)) compiled.set(expression, compile(expression));
  return compiled.get(expression)(item, values, scalar);
}

function sum(a, b) {
  if (b.SS) return { SS: [...new Set([...(a?.SS ?? []), ...b.SS])] };
  return { N: String(Number(a?.N ?? 0) + Number(b.N)) };
}

function updated(item, expression, values) {
  const operand = (text) => {
    const names = text.match(/[#:]\w+/g);
    return names.map((name) => (name.startsWith("#") ? item[name.slice(1)] : values[name])).find(Boolean);
  };
  const next = { ...item };
  for (const clause of expression.split(/ (?=(?:SET|ADD|REMOVE) )/)) {
    const [, verb, actions] = /^(SET|ADD|REMOVE) (.*)/.exec(clause);
    for (const action of actions.split(/, (?![^(]*\))/)) {
      const [, name, rest] = /^#(\w+)(?: =)? ?(.*)/.exec(action);
      if (verb === "REMOVE") delete next[name];
      else if (verb === "ADD") next[name] = sum(item[name], values[rest]);
      else next[name] = rest.split(" + ").map(operand).reduce(sum);
    }
  }
  return next;
}

const RANGE_KEYS = { subject: "subject", due: "dueAt" };

export function memoryTable() {
  const items = new Map();
  const idOf = ({ pk, sk }) => `${pk.S}\n${sk.S}`;
  const put = (item) => items.set(idOf(item), item);
  function checked(key, { ConditionExpression, ExpressionAttributeValues }) {
    const item = items.get(idOf(key));
    if (holds(ConditionExpression, item ?? {}, ExpressionAttributeValues)) return item;
    throw new AwsError("ConditionalCheckFailedException", "The conditional request failed");
  }

  return {
    CreateTable: () => ({}),
    DescribeTable: () => ({ Table: { TableStatus: "ACTIVE" } }),
    GetItem: ({ Key }) => ({ Item: items.get(idOf(Key)) }),
    PutItem(input) {
      checked(input.Item, input);
      put(input.Item);
      return {};
    },
    DeleteItem(input) {
      checked(input.Key, input);
      items.delete(idOf(input.Key));
      return {};
    },
    UpdateItem(input) {
      const { Key, UpdateExpression, ExpressionAttributeValues } = input;
      const Attributes = updated(checked(Key, input) ?? Key, UpdateExpression, ExpressionAttributeValues);
      put(Attributes);
      return { Attributes };
    },
    Query({ IndexName, KeyConditionExpression, FilterExpression, ExpressionAttributeValues: values }) {
      const range = RANGE_KEYS[IndexName] ?? "sk";
      const Items = [...items.values()]
        .filter((item) => holds(KeyConditionExpression, item, values) && holds(FilterExpression, item, values))
        .sort((a, b) => order(scalar(a[range]), scalar(b[range])) || order(idOf(a), idOf(b)));
      return { Items };
    },
    Scan: () => ({ Items: [...items.values()] }),
    BatchGetItem({ RequestItems }) {
      const [[table, { Keys }]] = Object.entries(RequestItems);
      return { Responses: { [table]: Keys.flatMap((key) => items.get(idOf(key)) ?? []) } };
    },
    BatchWriteItem({ RequestItems }) {
      for (const { PutRequest } of Object.values(RequestItems).flat()) put(PutRequest.Item);
      return {};
    },
  };
}
