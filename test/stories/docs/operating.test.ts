import { REMEDIES } from "@lanyard/core";
import { isLanyardTag } from "@lanyard/core/requests";
import { allows } from "@lanyard/sandbox";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { blocksOf, textOf } from "../../support/manual.ts";

test("docs/reference/reasons.md lists every reason code with its remedy, and no other", () => {
  const page = textOf("docs/reference/reasons.md");
  const rows = [...page.matchAll(/^\| `(\w+)` \| .+ \| (.+) \|$/gm)].map(([, reason, remedy]) => [reason, remedy]);
  expect(rows.sort()).toEqual(Object.entries(REMEDIES).sort());
});

describe("the policy in docs/guides/restrict-tags.md", () => {
  const [policy] = blocksOf("docs/guides/restrict-tags.md", "json");
  const statements = [{ Effect: "Allow", Action: "*", Resource: "*" }, ...JSON.parse(policy).Statement];
  const WRITES = [
    ...["Create", "Tag", "Untag"].flatMap((verb) => [`iam:${verb}Role`, `iam:${verb}User`]),
    ...["eks:CreateCluster", "eks:CreateAccessEntry", "eks:TagResource", "eks:UntagResource"],
  ];
  const permitted = (role, keys) => {
    const context = { "aws:PrincipalArn": `arn:aws:iam::111122223333:role/${role}`, "aws:TagKeys": keys };
    return WRITES.filter((action) => allows(statements, { action, resource: "any", context }));
  };

  test("refuses every spelling of a key that Lanyard reads", () => {
    const space = fc.constantFrom("", " ", "  ", "\u00A0");
    const letters = [..."lanyard"].map((letter) => fc.constantFrom(letter, letter.toUpperCase()));
    const keys = fc.tuple(space, ...letters, space, fc.constantFrom("/access/prod", "/owner", "/"));
    const refused = fc.property(keys, (parts) => {
      const key = parts.join("");
      expect([isLanyardTag(key), permitted("developer", ["team", key])]).toEqual([true, []]);
    });
    fc.assert(refused, { seed: 1, numRuns: 300 });
  });

  test("leaves other tags, Lanyard and the named role alone", () => {
    for (const keys of [[], ["team", "kubernetes.io/cluster/prod", "alpha.eksctl.io/cluster-name", "deployed/by"]])
      expect(permitted("developer", keys)).toEqual(WRITES);
    for (const role of ["lanyard-production-reconcile", "lanyard-production-account", "access-admin"])
      expect(permitted(role, ["lanyard/owner"])).toEqual(WRITES);
  });
});
