import fc from "fast-check";
import { expect, test } from "vitest";
import { actionCovers, covers, resourceCovers } from "../src/documents/iam-policy/covers.ts";

const variable = (inside) => `\${${inside}}`;
const asRegExp = (pattern) => new RegExp(`^${pattern.replaceAll("?", ".").replace(/\*+/g, ".*")}$`);

/** Every text that the pattern matches, where a wildcard stands for the given pieces. */
const textsOf = (pattern, forStar, forOne) =>
  [...pattern].reduce(
    (texts, token) => {
      const pieces = { "*": forStar, "?": forOne }[token] ?? [token];
      return texts.flatMap((text) => pieces.map((piece) => text + piece));
    },
    [""],
  );

const upTo = (length, letters) =>
  length === 0 ? [""] : ["", ...upTo(length - 1, letters).flatMap((rest) => letters.map((one) => one + rest))];

/** No pattern holds x, so it is the hardest letter to match. More of them than `outer` has ?s show nothing new. */
function coversByBruteForce(outer, inner) {
  const matcher = asRegExp(outer);
  const runs = upTo(outer.split("?").length, ["x"]);
  return textsOf(inner, [...runs, "a"], ["x", "a"]).every((text) => matcher.test(text));
}

test("covers agrees with brute force on every pair of short patterns", () => {
  const patterns = upTo(4, [..."ab*?"]);
  const pairs = patterns.flatMap((outer) => upTo(3, [..."ab*?"]).map((inner) => [outer, inner]));
  expect(pairs.filter(([outer, inner]) => covers(outer, inner) !== coversByBruteForce(outer, inner))).toEqual([]);
});

const pattern = (letters, maxLength) => fc.string({ unit: fc.constantFrom(...letters), maxLength });

test("and on longer ones", () => {
  const inner = pattern("aaab*?", 9).filter((text) => text.split("*").length <= 4);
  fc.assert(
    fc.property(
      pattern("aab**??", 7),
      inner,
      (wide, narrow) => covers(wide, narrow) === coversByBruteForce(wide, narrow),
    ),
    { seed: 15, numRuns: 3000 },
  );
});

test("a covered ARN matches nothing more than the rule, whether or not a wildcard crosses colons", () => {
  const byParts = (arnPattern, text) => {
    const split = (arn) => /^([^:]*):([^:]*):(.*)$/.exec(arn).slice(1);
    return split(arnPattern).every((part, index) => asRegExp(part).test(split(text)[index]));
  };
  const whole = (arnPattern, text) => asRegExp(arnPattern).test(text);
  const tail = (letters) =>
    fc.tuple(pattern(letters, 1), pattern(letters, 2), pattern(`${letters}:`, 2)).map((parts) => parts.join(":"));
  let covered = 0;
  fc.assert(
    fc.property(tail("a****?"), tail("aa*?"), (outer, inner) => {
      if (!resourceCovers(`arn:aws:s3:${outer}`, `arn:aws:s3:${inner}`)) return true;
      covered++;
      return textsOf(inner, ["", "x", ":a:"], ["x", ":"]).every((text) =>
        [byParts, whole].every((matches) => !matches(inner, text) || matches(outer, text)),
      );
    }),
    { seed: 15, numRuns: 3000 },
  );
  expect(covered).toBeGreaterThan(50);
});

test.each([
  ["s3:Get*", "S3:getobject", true],
  ["s3:Get*", "s3:*", false],
  ["s3:*", "*", false],
  ["s3:GetObjec?", "s3:GetObjec*", false],
])("whether the action %s covers %s is %s", (outer, inner, expected) => {
  expect(actionCovers(outer, inner)).toBe(expected);
});

const S3 = "arn:aws:s3:::";

test.each([
  ["*", "*", true],
  ["arn:*:*:*:*:*", "*", false],
  [`${S3}data/web/*`, `${S3}data/web/a/b:c`, true],
  [`${S3}data/web/*`, `${S3}data/Web/a`, false],
  [`${S3}data/web/*`, `${S3}data/web*`, false],
  ["arn:aws:sqs:*:111122223333:web", "arn:aws:sqs:eu-west-1:444455556666:111122223333:web", false],
  ["arn:aws:sqs:*:*:*", "arn:aws:sqs:*", false],
  [`${S3}data/web/*`, `${S3}data/web/${variable("aws:userid, 'none'")}`, true],
  [`${S3}data/web/*`, `${S3}data/${variable("aws:PrincipalTag/web")}/a`, false],
  [`${S3}*/web/*`, `${S3}${variable("aws:PrincipalTag/web/x")}`, false],
  [`${S3}*/web/*`, `${S3}${variable("aws:userid, '}/web/'")}`, false],
  [`${S3}data/?`, `${S3}data/${variable("aws:userid")}`, false],
  [`${S3}data/${variable("aws:userid")}/*`, `${S3}data/${variable("aws:userid")}/a`, true],
  [`${S3}data/${variable("aws:userid")}/*`, `${S3}data/*/a`, false],
  [`${S3}data/${variable("*")}`, `${S3}data/*`, false],
  ["arn:*:*:*:*:*", `arn:${variable("a:b:c:d")}:x`, false],
  [`${S3}${"*a".repeat(40)}b`, S3 + "a".repeat(2000), false],
])("whether the resource %s covers another: %#", (outer, inner, expected) => {
  expect(resourceCovers(outer, inner)).toBe(expected);
});
