/** The life of aws-iam-operator's kinds, for the crash sweep. */

import assert from "node:assert/strict";
import { MINUTE, SECOND } from "../../support/faults/fault-world.ts";
import {
  decoded,
  documentOf,
  dropManifests,
  inIam,
  listed,
  madeFor,
  madeForNamespaces,
  manifest,
  OPERATOR_RULE,
  policy,
  storeManifests,
  teamManifests,
  trusting,
} from "../../support/operator.ts";

const TEAM = teamManifests("web");
const EDITS = [
  policy("web/web-read", "s3:PutObject"),
  manifest("AssumeRolePolicy", "web/ec2", { statement: trusting("lambda") }),
];

function assertInPlace(world, action, service) {
  assert.deepEqual(madeForNamespaces(world), madeFor("web"));
  const unready = TEAM.map((one) => listed(world, one, "blue")).filter(({ status }) => status.state !== "OK");
  assert.deepEqual(
    unready.map(({ metadata, status }) => `${metadata.name}: ${status.message}`),
    [],
  );
  const { id, secret } = decoded(world.cluster("blue").objects.get("secrets", "web", "web-ci-accesskey"));
  assert.deepEqual(
    inIam(world, "user/web-ci").keys.map((key) => [key.id, key.secret]),
    [[id, secret]],
  );
  assert.match(documentOf(inIam(world, "policy/web-read")), action);
  assert.match(inIam(world, "role/web-batch").trust, service);
}

export function operatorStories(fileWith) {
  async function install(world) {
    await world.deploy(fileWith({ namespaces: [OPERATOR_RULE] }, { customResources: true }));
    await world.advance(SECOND);
  }
  const apply = (world) => storeManifests(world, TEAM, "blue");
  async function grant(world) {
    await install(world);
    apply(world);
    await world.advance(2 * MINUTE);
  }
  return [
    {
      name: "operator's kinds made",
      before: install,
      act: apply,
      check: (world) => assertInPlace(world, /GetObject/, /ec2/),
    },
    {
      name: "operator's kinds edited",
      before: grant,
      act: (world) => storeManifests(world, EDITS, "blue"),
      // They are pending while the edit settles. After a crash it has settled already, and they never stop being granted.
      mayStayGranted: true,
      check: (world) => assertInPlace(world, /PutObject/, /lambda/),
    },
    {
      name: "operator's kinds deleted",
      before: grant,
      act: (world) => dropManifests(world, TEAM, "blue"),
      check: (world) => assert.deepEqual(madeForNamespaces(world), []),
    },
  ].map((story) => ({ mode: "API", ends: [], ...story }));
}
