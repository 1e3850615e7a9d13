/** Every later version must pass this on every recording. If it fails, change the code, and never a recording. */

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filesIn, ROOT } from "../../support/manual.ts";
import { AFTER_EXPIRY, ALL_ACCESS, accessIn } from "../../support/one-of-everything.ts";
import { restore } from "../../support/recording.ts";
import { reasonsIn } from "../../support/status.ts";
import { backUpTable, claimsIn, putItems } from "../../support/table.ts";
import { aWorld, HOUR, MINUTE, skipAhead } from "../../support/world.ts";

const RECORDINGS = filesIn("test/stories/upgrade/formats", ".jsonl");

test("the first release's recording is there", () => {
  expect(RECORDINGS).toContain("test/stories/upgrade/formats/0.1.0.jsonl");
});

describe.each(RECORDINGS)("%s", (file) => {
  test("its table is understood: nothing is rewritten, and its pins, time limits and claims hold", async () => {
    const world = await restore(join(ROOT, file));
    const answers = await world.answers();
    expect(answers).toContain("oncall admin: granted InPlace");
    expect((await world.json("history new --principal dev")).history).toContainEqual(
      expect.objectContaining({
        type: "Request Granted",
        word: "edit:web",
        requestedBy: expect.stringMatching(/:root$/),
      }),
    );
    expect(await world.writesDuring(() => world.sweep())).toEqual([]);
    expect([accessIn(world), await world.answers(), await world.findings()]).toEqual([ALL_ACCESS, answers, []]);

    await world.eks.tagResource({ resourceArn: world.clusterArn("new"), tags: { env: "dev" } });
    await world.tagRole("dev", { "lanyard/access.more/new": "admin" });
    await world.tagRole("oncall", { "lanyard/access.incident/new": `admin until=${world.in(85 * MINUTE)}` });
    await world.drain();
    expect(reasonsIn(await world.findings())).toEqual(["PinnedTagChanged"]);
    expect(await world.answers()).toContain("oncall admin: granted KeptUntilWindowEnds");
    await skipAhead(world, HOUR);
    expect(accessIn(world)).toEqual(AFTER_EXPIRY);

    expect(await world.json("uninstall --revoke")).toMatchObject({ done: [], refused: [] });
    expect([accessIn(world), await claimsIn(world)]).toEqual([{ dev: "- -", oncall: "- -", pods: [] }, []]);
  });

  test("its marks alone give back every claim, and end what expires", async () => {
    const claims = await claimsIn(await restore(join(ROOT, file)));
    const world = await restore(join(ROOT, file), { table: false });
    expect(await world.json("recover")).toMatchObject({ changes: [], failures: [] });
    expect(await claimsIn(world)).toEqual(claims);
    await skipAhead(world, HOUR);
    expect(accessIn(world)).toEqual(AFTER_EXPIRY);
  });
});

test("an item from a newer version stops the work, and revokes nothing", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  const claim = (await backUpTable(world)).find(({ sk }) => sk.S.startsWith("claim#entry#"));
  await putItems(world, [{ ...claim, v: { N: String(Number(claim.v.N) + 1) } }]);
  await world.untagRole("dev", "lanyard/access/prod");
  expect(await world.writesDuring(() => world.drain())).toEqual([]);
  expect(JSON.stringify(world.printed)).toContain("from a newer Lanyard");
});
