import fc from "fast-check";
import { expect, test } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { formatPath } from "../src/config/load.ts";
import { rowFor } from "../src/plan/desired/row.ts";
import { refersTo } from "../src/principals.ts";
import { awsAuth, imported, sample } from "./import-sources.ts";
import { ACCOUNT, aPrincipal } from "./support.ts";

const PRINCIPALS = ["role/a", "role/team/b", "user/c", "user/people/d"].map((name) => aPrincipal(name));
const asCaller = ({ arn, type, name }) => (type === "role" ? `arn:aws:iam::${ACCOUNT}:role/${name}` : arn);

const spellings = ({ arn, name, ...principal }) => {
  const caller = asCaller({ arn, name, ...principal });
  const session = `arn:aws:sts::${ACCOUNT}:assumed-role/${name}/me`;
  const pathless = arn.replace(/\/.*\//, "/");
  return [caller, caller, caller.toUpperCase(), arn, pathless, session, `${caller} `, caller.replace("aws", "aws-cn")];
};
const NODE = ["system:bootstrappers", "system:nodes"];
const GROUPS = [
  "readers",
  "system:masters",
  " system:masters",
  "x cluster-admin",
  'x" admin group:"y z',
  "a+b",
  "",
  ...NODE,
];
const rows = fc.array(
  fc.record({
    arn: fc.constantFrom(...PRINCIPALS.flatMap(spellings)),
    username: fc.constantFrom("u:{{SessionName}}", "", "system:node:{{EC2PrivateDNSName}}"),
    groups: fc.oneof(fc.subarray(GROUPS), fc.subarray(NODE)),
  }),
  { maxLength: 6 },
);

test("for any aws-auth, enforcing what is imported puts nobody in a group that they were not in", () => {
  let granted = 0;
  const property = fc.property(rows, rows, rows, (roles, users, beyondTheEnd) => {
    const list = (field, some) => stringify(some.map(({ arn, ...rest }) => ({ [field]: arn, ...rest })));
    const data = {
      mapRoles: `${list("rolearn", roles)}---\n${list("rolearn", beyondTheEnd)}`,
      mapUsers: list("userarn", users),
    };
    const { config, notes } = imported([{ ...awsAuth([]), data }], { cluster: { name: "prod", region: "eu-west-1" } });

    for (const principal of PRINCIPALS) {
      const grants = config.grants
        .filter((grant) => refersTo(grant.principal, principal, ACCOUNT))
        .flatMap(({ words, options }) => words.map((word) => ({ word, options })));
      if (grants.length === 0) continue;
      granted++;
      const matches = ({ arn }) => arn.toLowerCase() === asCaller(principal).toLowerCase();
      const had = (roles.findLast(matches) ?? users.findLast(matches))?.groups ?? [];
      const gained = rowFor(principal.arn, grants).groups.filter((group) => !had.includes(group));
      // A file cannot show that a user has a path, so there a warning stands in.
      const isWarnedOf = principal.name === "d" && notes.some((note) => /user\/d\b.* has a path in IAM/i.test(note));
      if (!isWarnedOf) expect(gained).toEqual([]);
    }
  });
  fc.assert(property, { seed: 328, numRuns: Number(process.env.RUNS ?? 120) });
  expect(granted).toBeGreaterThan(50);
});

const leavesOf = (value, path = []) =>
  typeof value === "object"
    ? Object.entries(value).flatMap(([key, inner]) =>
        leavesOf(inner, [...path, Array.isArray(value) ? Number(key) : key]),
      )
    : [path];

function outcomeOf(documents) {
  try {
    const { file, notes } = imported([documents]);
    return { file, notes: notes.map((note) => note.replace(/^\S+ /, "")) };
  } catch (error) {
    return { refused: error.message };
  }
}

test.each(["eksctl-every-field", "cluster-api", "kube-aws", "operator"])(
  "each field of %s.yaml changes the result, or is named in a warning",
  (name) => {
    const documents = parseAllDocuments(sample(name), { schema: "failsafe" }).map((one) => one.toJS());
    const before = outcomeOf(documents);
    const leftOut = before.notes.flatMap((note) => /^Left out (.*?): /.exec(note)?.[1].split(", ") ?? []);
    const dropped = leavesOf(documents).filter(([index, ...path]) => {
      const isNamed = path.some((_, depth) => leftOut.includes(formatPath(path.slice(0, depth + 1))));
      // What names an object or a pool stands for nothing in IAM.
      const isIdentity = /^(apiVersion|metadata\.name(space)?|worker\.nodePools\[\d\]\.name)$/.test(formatPath(path));
      if (isNamed || isIdentity || leftOut.includes(documents[index].kind)) return false;
      const changed = structuredClone(documents);
      const holder = path.slice(0, -1).reduce((inner, step) => inner[step], changed[index]);
      const value = holder[path.at(-1)];
      holder[path.at(-1)] = value === "true" ? "false" : value.replace(/.(?=\W*$)/, "9");
      if (path.at(-1) === "subjectPattern") holder.subjectPattern = "";
      return JSON.stringify(outcomeOf(changed)) === JSON.stringify(before);
    });
    expect(dropped.map(formatPath)).toEqual([]);
  },
);
