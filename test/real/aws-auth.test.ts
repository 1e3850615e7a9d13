import { setTimeout as sleep } from "node:timers/promises";
import { editRows } from "@lanyard/core/documents";
import { AwsAuthDocument, memoized } from "@lanyard/engine";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { parseRows } from "../../packages/core/src/documents/aws-auth/read.ts";
import { layouts, mappingsIn, scenario } from "../../packages/core/test/aws-auth-layouts.ts";
import { ACCESS, nodeRow } from "../support/access.ts";
import { AWS_AUTH, RealCluster } from "../support/real/kubernetes.ts";
import { historyOfType } from "../support/table.ts";
import { MINUTE, World } from "../support/world.ts";

let world: World;
let real: RealCluster;
beforeAll(async () => {
  world = await World.start();
  real = await RealCluster.create(world, "prod", { mode: "CONFIG_MAP" });
});
afterAll(async () => {
  await real?.close();
  world.close();
});

test("a rival writer racing Lanyard loses no row, and brings back none that was revoked", async () => {
  const theirs = [];
  let racing = true;
  const rival = (async () => {
    for (; racing; await sleep(40)) {
      const { data, metadata } = await real.get(AWS_AUTH);
      const name = `pool-${theirs.length}`;
      const edited = { metadata, data: { ...data, mapRoles: data.mapRoles + nodeRow(world, name) } };
      if ((await real.api("PUT", AWS_AUTH, edited)).status === 200) theirs.push(name);
    }
  })();

  const ROUNDS = 10;
  try {
    for (let round = 0; round < ROUNDS; round++) {
      await world.createRole(`dev-${round}`, { [ACCESS]: "view" });
      if (round % 2) await world.untagRole(`dev-${round - 1}`, ACCESS);
      await world.advance(2000);
    }
  } finally {
    racing = false;
    await rival;
  }
  await world.advance(5 * MINUTE);

  const names = parse((await real.awsAuth()).mapRoles).map(({ rolearn }) => rolearn.split("/")[1]);
  expect(names.filter((name) => name.startsWith("pool-"))).toEqual(theirs);
  expect(names.filter((name) => name.startsWith("dev-")).sort()).toEqual(["dev-1", "dev-3", "dev-5", "dev-7", "dev-9"]);
  // The history has the document before each attempt, so more attempts than rounds means that there was a race.
  expect((await historyOfType(world, "document")).length).toBeGreaterThan(ROUNDS + 1);
  const can = (role) => real.can({ role }, "list pods");
  expect([await can("dev-8"), await can("dev-9")]).toEqual([false, true]);
});

test("a role that mapAccounts lets in keeps the binding to its name", async () => {
  await real.editAwsAuth({ mapAccounts: `- "${world.account}"` });
  await real.post("/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings", {
    metadata: { name: "legacy" },
    roleRef: { kind: "ClusterRole", name: "edit" },
    subjects: [{ kind: "User", name: world.roleArn("bound") }],
  });
  await world.createRole("bound", { [ACCESS]: "view" });
  await world.settle();
  expect(await world.answers()).toContain("bound view: conflict WouldLoseBinding");
  expect(await real.can({ role: "bound" }, "get secrets -n default")).toBe(true);
});

/** The API server turns YAML into JSON with the authenticator's library, and gives back a custom resource as it read it. */
async function startGoParser() {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  await real.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: "echoes.example.com" },
    spec: {
      group: "example.com",
      scope: "Cluster",
      names: { plural: "echoes", kind: "Echo" },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  });
  const read = async (text) => {
    // The text is nested in another document, so what can only begin or end a document is taken off.
    const list = text
      .replace(/^\uFEFF/, "")
      .replace(/^(---|\.\.\.)\r?$/gm, "")
      .replaceAll("\n", "\n ");
    const yaml = `apiVersion: example.com/v1\nkind: Echo\nmetadata: { name: echo }\nlist:\n ${list}`;
    const { status, body } = await real.api("POST", "/apis/example.com/v1/echoes?dryRun=All", yaml);
    if (status !== 201) throw new Error(`${body.message ?? body} in:\n${text}`);
    return body.list;
  };
  await vi.waitFor(() => read("[]"), 60_000);
  return read;
}

const goParser = memoized(startGoParser);
const RUNS = { seed: 20270131, numRuns: Number(process.env.RUNS ?? 1000) };

test("the authenticator's own YAML parser reads every edit as Lanyard meant it", async () => {
  const read = await goParser();
  const property = fc.asyncProperty(layouts, async (layout) => {
    const { text, changes, before, expected } = scenario("role", layout);
    const { object } = new AwsAuthDocument({ metadata: { name: "aws-auth" }, data: { mapRoles: text } }, "test").edited(
      changes,
    );
    expect(mappingsIn("role", await read(text))).toEqual(before);
    expect(mappingsIn("role", await read(object.data.mapRoles))).toEqual(expected);
  });
  await fc.assert(property, RUNS);
});

test("a bare value is text to Lanyard when it is text to that parser", async () => {
  const read = await goParser();
  for (const value of "e1234 E5 10:30 2027-01-31 1.2.3 . 12 012 089 1_000 0x1F 0b1 1e3 1. .5 -1 yes n ~".split(" ")) {
    const text = `- rolearn: a\n  username: ${value}\n`;
    const [{ username }] = await read(text);
    expect(parseRows("mapRoles", text), value).toMatchObject({
      items: [{ username: typeof username === "string" ? username : "" }],
    });
  }
  await expect(read("- username: .inf\n")).rejects.toThrow();
});

const WELL_TYPED = [
  '- rolearn: a\n  username: a:{{SessionName}}\n  groups:\n    - g\n# c\n- groups:\n  - g\n  rolearn: b\n  username: "b" # c\n',
  "- rolearn: a\n  groups: [system:nodes, g]\n- {rolearn: b, username: 'b'}\n",
  '[\n {"rolearn": "a", "groups": ["g"]},\n {"rolearn": "b"}\n]\n',
];
const SLIPS = [..."\t \n\r\u00a0\u0007\u0085\u2028:?,#-&!%@|>'", "\\/", "\\ud83d"];

test("after a slip of the keyboard, Lanyard edits only what that parser reads alike before and after", async () => {
  const read = await goParser();
  const typed = fc.tuple(fc.constantFrom(...WELL_TYPED), fc.constantFrom(...SLIPS), fc.nat());
  const property = fc.asyncProperty(typed, async ([sound, slip, place]) => {
    const at = place % sound.length;
    const text = sound.slice(0, at) + slip + sound.slice(at);
    const before = parseRows("mapRoles", text);
    fc.pre("items" in before && !before.mistake);
    const added = { arn: "new", username: "new", groups: ["g"] };
    const named = (rows) => rows.map(({ arn, username }) => [arn, username]);
    const namedIn = async (yaml) => (await read(yaml)).map((row) => [row?.rolearn ?? "", row?.username ?? ""]);
    expect(await namedIn(text)).toEqual(named(before.items));
    expect(await namedIn(editRows("mapRoles", text, [{ to: added }]))).toEqual(named([...before.items, added]));
  });
  await fc.assert(property, RUNS);
});
