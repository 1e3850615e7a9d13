import { expect, test } from "vitest";
import { diff } from "../src/plan/diff.ts";
import { fightEnds, withRepair } from "../src/plan/fight.ts";
import { formatMark, parseMark, sidPrefix } from "../src/plan/mark.ts";
import { pinTags } from "../src/policy/pins.ts";
import { TAG_TEXT } from "../src/requests/tags/format.ts";
import { NOW } from "./support.ts";

const markFor = (key, desired) => ({ deployment: "ours", claim: key, principalId: desired?.principal?.id });
const principal = { arn: "role/a", id: "FIRST" };
const WANT = { key: "k", job: "a", spec: ["view"], principal };
const CLAIM = { ...WANT, kind: "entry", grants: [], applied: ["view"] };
const INTENT = { ...CLAIM, applied: undefined };
const MARK = markFor("k", WANT);
const ABSENT = { state: "absent" };
const UNKNOWN = { state: "unknown", problem: {} };
const WAITING = { ...WANT, waiting: {} };
const present = (spec, mark) => ({ state: "present", spec, mark });

function outcomes({ desired = [], claims = [], incumbents = [], observed, fighting = false, kind = {} }) {
  const exceeds = (a, b) => a.some((word) => !b.includes(word));
  const input = { desired, claims, incumbents, markFor, fighting: () => fighting, kind: { exceeds, ...kind } };
  return diff({ ...input, observed: new Map(Object.entries(observed)) }).map(
    (step) => `${step.job} ${step.why ?? step.action}${step.drift ? " drift" : ""}`,
  );
}

test.each([
  ["makes what is wanted and absent", WANT, undefined, ABSENT, "create"],
  ["makes again what someone deleted", WANT, CLAIM, ABSENT, "create drift"],
  ["finishes what a crash left claimed", WANT, INTENT, ABSENT, "create"],
  ["waits for what is not ready", WAITING, undefined, ABSENT, "Waiting"],
  ["writes nothing when all is in place", WANT, CLAIM, present(["view"], MARK), "InSync"],
  ["follows a new request", { ...WANT, spec: ["edit"] }, CLAIM, present(["view"], MARK), "update"],
  ["repairs a change by hand", WANT, CLAIM, present(["admin"], MARK), "update drift"],
  [
    "hands a remade principal nothing as it stands",
    { ...WANT, principal: { id: "SECOND" } },
    CLAIM,
    present(["view"], MARK),
    "update",
  ],
  [
    "ends an earlier principal's access at once",
    { ...WAITING, principal: { id: "SECOND" } },
    CLAIM,
    present(["view"], MARK),
    "delete",
  ],
  ["leaves someone else's", WANT, undefined, present(["view"]), "NotOwned"],
  ["leaves another deployment's", WANT, INTENT, present(["view"], { ...MARK, deployment: "theirs" }), "NotOwned"],
  ["leaves what is marked but not claimed", WANT, undefined, present(["view"], MARK), "Unclaimed"],
  ["leaves what is claimed but not marked", WANT, CLAIM, present(["admin"]), "MarkMissing"],
  ["writes nothing after a failed read", WANT, CLAIM, UNKNOWN, "Unknown"],
  ["deletes what is claimed, marked and unwanted", undefined, CLAIM, present(["view"], MARK), "delete"],
  [
    "deletes what a stale writer brought back",
    undefined,
    { ...CLAIM, releasedAt: NOW },
    present(["view"], MARK),
    "delete",
  ],
  ["never deletes without the mark", undefined, CLAIM, present(["view"]), "MarkMissing"],
  [
    "never deletes under another claim's mark",
    undefined,
    CLAIM,
    present(["view"], { ...MARK, claim: "x" }),
    "MarkMissing",
  ],
  ["forgets a claim that someone else beat to it", undefined, INTENT, present(["view"]), "Gone"],
  ["keeps a claim after a failed read", undefined, CLAIM, UNKNOWN, "Unknown"],
  ["forgets what is gone", undefined, CLAIM, ABSENT, "Gone"],
])("the diff %s", (_, desired, claim, found, outcome) => {
  const input = { desired: desired && [desired], claims: claim && [claim], observed: { k: found } };
  expect(outcomes(input)).toEqual([`a ${outcome}`]);
});

test("of two that want one key the incumbent stays, in or out of this pass", () => {
  const [rival, observed] = [{ ...WANT, job: "b" }, { k: present(["view"], MARK) }];
  expect(outcomes({ desired: [rival, WANT], claims: [CLAIM], observed }).sort()).toEqual(["a InSync", "b Incumbent"]);
  expect(outcomes({ desired: [rival], incumbents: [CLAIM], observed })).toEqual(["b Incumbent"]);
});

test("removals come first", () => {
  const observed = { k: ABSENT, z: present(["view"], markFor("z")) };
  expect(outcomes({ desired: [WANT], claims: [{ ...CLAIM, key: "z" }], observed })).toEqual(["a delete", "a create"]);
});

test("in a fight it backs off, except from excess access and from what nodes need", () => {
  const fight = (found, kind) =>
    outcomes({ desired: [WANT], claims: [CLAIM], observed: { k: found }, fighting: true, kind })[0];
  expect([fight(ABSENT), fight(present([], MARK))]).toEqual(["a Fight", "a Fight"]);
  expect(fight(present(["admin"], MARK))).toBe("a update drift");
  expect(fight(ABSENT, { essential: () => true })).toBe("a create drift");
});

test("a fight begins at the third repair within the window, and ends with the window", () => {
  const after = (times) => times.reduce((claim, time) => ({ repairs: withRepair(claim, time) }), undefined);
  expect(fightEnds(after([10, 20]), 30, 100)).toBeUndefined();
  expect(fightEnds(after([1, 10, 20, 30]), 30, 100)).toBe(110);
  expect(fightEnds(after([10, 20, 30]), 110, 100)).toBeUndefined();
});

test("a mark fits in a tag and reads back, and other text is no mark", () => {
  const mark = { deployment: "111122223333:eu-west-1:production", claim: "0a1b", principalId: "AROA1", until: NOW };
  expect(formatMark(mark)).toMatch(TAG_TEXT);
  expect(parseMark(formatMark(mark))).toEqual(mark);
  expect(parseMark("d claim=c")).toEqual({ deployment: "d", claim: "c" });
  expect([undefined, "", "the platform team"].map(parseMark)).toEqual([undefined, undefined, undefined]);
  expect(sidPrefix("a")).toMatch(/^Lanyard[0-9a-f]{8}$/);
  expect(sidPrefix("a")).not.toBe(sidPrefix("b"));
});

test("a matched cluster tag is pinned when first seen, and a change or removal is reported", () => {
  const keys = ["env", "tier", "team", "constructor"];
  const first = pinTags({ env: "prod", tier: "1", note: "x" }, {}, keys);
  expect(first).toEqual({ pins: { env: "prod", tier: "1" }, changes: [] });
  expect(pinTags({ env: "dev", team: "web" }, first.pins, keys)).toEqual({
    pins: { env: "prod", tier: "1", team: "web" },
    changes: [
      { key: "env", pinned: "prod", live: "dev" },
      { key: "tier", pinned: "1" },
    ],
  });
});
