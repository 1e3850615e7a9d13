/** The stories of aws-iam-operator's kinds that hold on any API server. They follow one team on one cluster, prod. */

import { expect, test } from "vitest";
import { callAs, conditionOf, XRAY } from "./custom-resources.ts";
import {
  decoded,
  documentOf,
  inIam,
  madeFor,
  madeForNamespaces,
  manifest,
  pathOf,
  policy,
  teamManifests,
  trusting,
} from "./operator.ts";
import { backUpTable } from "./table.ts";
import { MINUTE } from "./world.ts";

/** `given` gives the world, and how root applies and deletes manifests. */
export function operatorStories(given: () => { world; apply; remove }) {
  const team = teamManifests("shop");
  const [api, , , , user] = team;
  const call = (method, path, body?) => callAs(given().world, "prod", "root", method, path, body);
  const read = async (one) => (await call("GET", pathOf(one))).body;
  const inShop = (path) => call("GET", `/api/v1/namespaces/shop/${path}`);
  const answered = () => given().world.advance(2 * MINUTE);

  test("the six kinds become IAM under the path and boundary, with their service account, Secrets and status", async () => {
    const { world, apply } = given();
    const greedy = policy("shop/shop-greedy", "s3:GetObject", "bank");
    await apply([...team, greedy]);
    await answered();

    const answers = await Promise.all([...team, greedy].map(read));
    expect(answers.map((one) => `${one.status.state} ${conditionOf(one)}`)).toEqual([
      ...team.map(() => "OK Ready Granted"),
      "ERROR Stalled BeyondRule",
    ]);
    expect(madeForNamespaces(world)).toEqual(madeFor("shop"));
    const [role, ci, { arn: reading }] = ["role/shop-api", "user/shop-ci", "policy/shop-read"].map((key) =>
      inIam(world, key),
    );
    const bounded = { boundary: expect.stringMatching(/-namespaces$/) };
    expect([role, ci]).toMatchObject([bounded, { ...bounded, links: ["shop-bots"], password: true }]);
    expect([role.attached.toSorted(), inIam(world, "group/shop-bots").attached]).toEqual([[reading, XRAY], [reading]]);
    expect(inIam(world, "role/shop-batch").trust).toContain("ec2.amazonaws.com");
    expect(role.trust).toContain("system:serviceaccount:shop:shop-api");
    const { annotations } = (await inShop("serviceaccounts/shop-api")).body.metadata;
    expect([annotations["eks.amazonaws.com/role-arn"], (await read(api)).status.arn]).toEqual([role.arn, role.arn]);

    const [key, login] = await Promise.all(
      ["accesskey", "login"].map(async (type) => decoded((await inShop(`secrets/shop-ci-${type}`)).body)),
    );
    expect([ci.keys, login.username]).toMatchObject([[key], "shop-ci"]);
    expect((await read(user)).status).toMatchObject({
      programmaticAccessCreated: true,
      loginProfileSecret: { name: "shop-ci-login", namespace: "shop" },
    });
    const told = JSON.stringify([world.printed, world.events(), await backUpTable(world), answers]);
    expect([key.secret, login.password].filter((secret) => told.includes(secret))).toEqual([]);

    expect(await world.writesDuring(() => world.sweep())).toEqual([]);
    expect((await world.cli("plan")).stdout).not.toMatch(/^\s*[+~-] /m);
  });

  test("edits are made in place, a deleted Secret rotates its key, and a credential that is turned off goes", async () => {
    const { world, apply } = given();
    const ids = () => madeFor("shop").map((key) => inIam(world, key).id);
    const [before, [oldKey]] = [ids(), inIam(world, "user/shop-ci").keys];
    await call("DELETE", "/api/v1/namespaces/shop/secrets/shop-ci-accesskey", {});
    await apply([
      policy("shop/shop-read", "s3:PutObject"),
      manifest("AssumeRolePolicy", "shop/ec2", { statement: trusting("lambda") }),
      manifest("User", "shop/shop-ci", { createProgrammaticAccess: true, createLoginProfile: false }),
    ]);
    await answered();

    expect(ids()).toEqual(before);
    expect(documentOf(inIam(world, "policy/shop-read"))).toContain("s3:PutObject");
    expect(inIam(world, "role/shop-batch").trust.match(/\w+\.amazonaws\.com/g)).toEqual(["lambda.amazonaws.com"]);
    const { keys, password } = inIam(world, "user/shop-ci");
    expect(keys).toMatchObject([decoded((await inShop("secrets/shop-ci-accesskey")).body)]);
    expect([keys[0].id === oldKey.id, Boolean(password), (await inShop("secrets/shop-ci-login")).status]).toEqual([
      false,
      false,
      404,
    ]);
  });

  test("what a deleted resource had goes with it", async () => {
    const { world, remove } = given();
    await remove(team);
    await answered();
    expect(madeForNamespaces(world)).toEqual([]);
    const left = await Promise.all(["secrets/shop-ci-accesskey", "serviceaccounts/shop-api"].map(inShop));
    expect(left.map(({ status }) => status)).toEqual([404, 404]);
    expect((await world.findings()).filter(({ reason }) => reason !== "UnmanagedAdmin")).toEqual([]);
  });
}
