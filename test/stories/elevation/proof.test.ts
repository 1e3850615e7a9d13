import { policyOf } from "@lanyard/core/documents";
import { permissionsFor } from "@lanyard/deployment";
import { expect, test } from "vitest";
import {
  approvalOf,
  callAs,
  elevationBindings,
  elevationSeenBy,
  permissionSet,
  requestFor,
  runAs,
  signedBy,
} from "../../support/elevation.ts";
import { aWorldWithElevation } from "../../support/elevation-world.ts";
import { backUpTable, rewriteElevationRequest, writeAs } from "../../support/table.ts";
import { aWorld, HOUR, MINUTE } from "../../support/world.ts";

const REQUEST = requestFor("prod", "admin:web", HOUR);

async function aPendingRequest(options?) {
  const scene = await aWorldWithElevation(options);
  const [asked] = (await callAs(scene.world, scene.ana, REQUEST)).elevations;
  return { ...scene, asked, approval: approvalOf(asked) };
}

test("a forged, altered, stale or misdirected call gets nothing, and no secret is kept", async () => {
  const { world, asked, approval, ana, lee } = await aPendingRequest();
  const [byAna, byLee] = [await signedBy(world, ana, approval), await signedBy(world, lee, approval)];
  const denial = await signedBy(world, lee, { action: "deny", id: asked.id });
  const calls = {
    "another's key": { ...byAna, proof: { ...byAna.proof, "X-Amz-Credential": byLee.proof["X-Amz-Credential"] } },
    "a made-up signature": { ...byLee, proof: { ...byLee.proof, "X-Amz-Signature": "0".repeat(64) } },
    "another call's proof": { call: byLee.call, proof: denial.proof },
    "another stage's": await signedBy(world, lee, approval, { stage: "staging" }),
  };
  for (const [name, call] of Object.entries(calls))
    expect((await world.backend.elevate(call)).refused, name).toContain("STS did not confirm");
  for (const call of [null, { call: byLee.call }, { ...byLee, call: " ".repeat(9000) }])
    expect((await world.backend.elevate(call)).refused).toContain("not a signed call");
  expect((await callAs(world, lee, { ...approval, shown: "other terms" })).refused).toContain(
    "not the one that you were shown",
  );

  await world.advance(6 * MINUTE);
  expect((await world.backend.elevate(byLee)).refused).toContain("Check your clock");
  expect((await elevationSeenBy(world, ana, asked.id)).cause).toBe("AwaitingApproval");
  expect(elevationBindings(world, "prod")).toEqual([]);
  const kept = JSON.stringify([world.printed, world.events(), await backUpTable(world)]);
  expect(kept).not.toMatch(new RegExp(`${byLee.proof["X-Amz-Signature"]}|X-Amz-Security-Token`));
});

test("a call is good once", async () => {
  const { world, ana } = await aWorldWithElevation();
  const call = await signedBy(world, ana, REQUEST);
  const replies = await Promise.all([world.backend.elevate(call), world.backend.elevate(call)]);
  replies.push(await world.backend.elevate(call));
  expect(replies.flatMap(({ refused }) => refused ?? [])).toEqual(
    Array(2).fill(expect.stringContaining("made already")),
  );
  expect((await callAs(world, ana, { action: "list" })).elevations).toHaveLength(1);
});

test("nobody approves their own request, and a session name counts only in Identity Center", async () => {
  const { world, leads, ana, ben, approval } = await aPendingRequest();
  const lookalike = "AWSReservedSSO_TeamLeads_0123456789abcdef";
  await world.createRole(lookalike);
  await world.drain();
  const refusal = async (who) => (await callAs(world, who, approval)).refused;
  for (const who of [ana, leads("ana@example.com"), leads("Ana@Example.com"), leads("ana-example.com")])
    expect(await refusal(who)).toContain("Nobody answers their own request");
  expect(await refusal(ben)).toContain("that you may approve");
  expect(await refusal({ role: lookalike, session: "lee" })).toContain("proves no one person");
  expect(await refusal({})).toContain("proves no one person");
  expect(await refusal(permissionSet(world, "TeamLeads", "777788889999")("lee"))).toContain("must be enrolled");
  await world.settle();
  expect(elevationBindings(world, "prod")).toEqual([]);
});

test("two answers at once give one outcome", async () => {
  const { world, level, leads, asked, approval, ana, lee } = await aPendingRequest();
  const [yes, no] = await Promise.all([
    callAs(world, lee, approval),
    callAs(world, leads("max"), { action: "deny", id: asked.id }),
  ]);
  await world.drain();
  expect([yes, no].filter(({ refused }) => refused)).toHaveLength(1);
  expect([(await elevationSeenBy(world, ana, asked.id)).state, level(ana)]).toEqual(
    yes.refused ? ["denied", undefined] : ["granted", "admin"],
  );
});

test("reconcile holds what the function recorded to the rules", async () => {
  const { world, level, ana, lee } = await aWorldWithElevation();
  const causeAfter = async (change) => {
    const [asked] = (await callAs(world, ana, REQUEST)).elevations;
    await callAs(world, lee, approvalOf(asked));
    await rewriteElevationRequest(world, asked.id, change);
    await world.settle();
    return world.events("Elevation Denied").find(({ detail }) => detail.id === asked.id)?.detail.cause;
  };
  expect(await causeAfter(({ terms }) => terms.access.push({ kind: "access", level: "cluster-admin" }))).toBe(
    "NoElevationRule",
  );
  expect(await causeAfter(({ terms }) => Object.assign(terms, { duration: 2 * HOUR }))).toBe("NotApproved");
  expect(await causeAfter(({ terms, answer }) => Object.assign(answer.by, { name: terms.person.name }))).toBe(
    "NotApproved",
  );
  expect(await causeAfter(({ terms, answer }) => Object.assign(answer.by, terms.person, { name: "ben" }))).toBe(
    "NotApproved",
  );
  expect(await causeAfter(({ terms }) => Object.assign(terms.person, { principalId: "AROAOTHER" }))).toBe(
    "PrincipalNotFound",
  );
  expect(level(ana)).toBeUndefined();
});

test("the function can write only its own partition, and exists only with the section", async () => {
  const { world, file } = await aWorldWithElevation();
  const statements = permissionsFor("elevate", world.backend.makeRoles(JSON.stringify({ version: 1, ...file })));
  expect(statements.flatMap(({ Action }) => Action).filter((action) => !/^(dynamodb|sqs|logs):/.test(action))).toEqual(
    [],
  );
  const asTheFunction = { role: "lanyard", policy: JSON.stringify(policyOf(statements)) };
  await writeAs(world, asTheFunction, `arn:aws:lambda:us-east-1:${world.account}:function:lanyard-production-elevate`);
  for (const partition of ["elevations", "fleet", world.clusterArn("prod")])
    await expect(writeAs(world, asTheFunction, partition)).rejects.toThrow("not authorized");

  const plain = await aWorld();
  expect((await runAs(plain, {}, "elevations list")).stderr).toContain("only if lanyard.yaml has an elevation section");
});
