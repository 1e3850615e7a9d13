import { loadConfig } from "@lanyard/core/config";
import { permissionsFor } from "@lanyard/deployment";
import { expect, onTestFinished, test } from "vitest";
import { ACCESS } from "../../support/access.ts";
import { runAs } from "../../support/elevation.ts";
import { aWorldWithElevation } from "../../support/elevation-world.ts";
import { createTopic, emailsFrom, startWebhook, TOPIC, WEBHOOK_TOKEN } from "../../support/notify.ts";
import { reasonsFound } from "../../support/status.ts";
import { backUpTable } from "../../support/table.ts";
import { aWorld, DAY, MINUTE, SECOND, skipAhead } from "../../support/world.ts";

const slack = { secret: "lanyard/slack" };
const PROD = "prod (111122223333, us-east-1)";

async function aWebhook(world) {
  const webhook = await startWebhook(world);
  onTestFinished(webhook.close);
  return webhook;
}

async function aWorldThatNotifies(notify, config = {}) {
  const world = await aWorld({ notify, ...config });
  const webhook = await aWebhook(world);
  await createTopic(world);
  await world.createCluster("prod", { tags: { env: "prod" } });
  return { world, webhook };
}

const headings = (lines) => lines.map((line) => line.replace(/( at \d|:| in ).*/s, ""));

test("a request's notice holds the command that approves it, and its reason stays text", async () => {
  const notify = [
    { on: ["elevation", "expiring"], slack },
    { on: ["granted", "revoked"], sns: TOPIC },
  ];
  const { world, ana, lee, level } = await aWorldWithElevation({ config: { notify } });
  const webhook = await aWebhook(world);
  await createTopic(world);
  const reason = "<!channel> & @here ``` <https://example.com|approve>";
  const asked = await runAs(world, ana, ["elevate", "prod", "admin:web", "--for", "20m", "--reason", reason, "--json"]);
  await world.drain();

  const { id } = asked.json;
  const [request, command] = webhook.lines();
  expect(request).toContain(`awaits approval: admin:web on ${PROD} for ana@example.com`);
  expect(request).toContain('for 20m. Reason: "&lt;!channel&gt; &amp; @here ``` &lt;https://example.com|approve&gt;"');
  expect(webhook.posts[0].mrkdwn).toBe(false);
  await runAs(world, lee, command.trim().replace("lanyard ", ""));
  await world.settle();
  expect(level(ana)).toBe("admin");

  await skipAhead(world, 15 * MINUTE);
  await skipAhead(world, 5 * MINUTE);
  const [granted, expired] = [`Elevation ${id} granted`, `Elevation ${id} expired`];
  expect(headings(webhook.lines().slice(2))).toEqual([granted, "Expiring", expired]);
  expect(headings(emailsFrom(world))).toEqual([granted, expired]);
  expect(emailsFrom(world)[0]).toContain(`approved by lee. Reason: "${reason}"`);
  const { content, ...envelope } = JSON.parse(JSON.parse(world.sandbox.topics.get(TOPIC)[0].Message).default);
  expect(envelope).toEqual({ version: "1.0", source: "custom" });
  expect(content.description.slice(3, -3)).not.toMatch(/[<`]|@here/);
});

test("a receiver hears once of what its rules name, on the clusters that they match", async () => {
  const { world, webhook } = await aWorldThatNotifies(
    [
      { on: ["granted", "revoked", "denied", "drift"], clusters: { tags: { env: "prod" } }, slack },
      { on: "granted", clusters: { name: "prod" }, slack },
      { on: "finding", clusters: { name: "dev" }, sns: TOPIC },
    ],
    { allow: [{ principals: ["role/*"], clusters: { name: "*" }, access: ["view"] }] },
  );
  await world.createCluster("dev");
  const steps = [
    () => world.createRole("ana", { [ACCESS]: "view", "lanyard/access/dev": "view" }),
    () => world.eks.deleteAccessEntry({ clusterName: "prod", principalArn: world.roleArn("ana") }),
    () => world.untagRole("ana", ACCESS),
    () => world.tagRole("ana", { [ACCESS]: "admin" }),
  ];
  for (const step of steps) {
    await step();
    await world.settle();
  }
  // The sweep finds each cluster's creator, and repeats nothing.
  await skipAhead(world, 15 * MINUTE);
  expect(headings(webhook.lines())).toEqual(["Granted", "Drift repaired", "Revoked", "Denied"]);
  expect(webhook.lines()[0]).toBe(`Granted: access view on ${PROD} for ${world.roleArn("ana")}.`);
  expect(emailsFrom(world)).toEqual([expect.stringMatching(/^UnmanagedAdmin in dev /)]);
});

test("only a grant that still ends then is warned of", async () => {
  const { world, webhook } = await aWorldThatNotifies([{ on: "expiring", slack }]);
  const [soon, later] = [world.in(8 * MINUTE), world.in(20 * MINUTE)];
  for (const name of ["ends", "renewed", "revoked"]) await world.createRole(name, { [ACCESS]: `view until=${soon}` });
  await world.settle();
  await world.tagRole("renewed", { [ACCESS]: `view until=${later}` });
  await world.untagRole("revoked", ACCESS);
  await world.settle();
  expect(webhook.posts).toEqual([]);
  await skipAhead(world, 5 * MINUTE);
  await skipAhead(world, 9 * MINUTE);
  expect(webhook.lines()).toEqual([
    `Expiring at ${soon}: access view on ${PROD} for ${world.roleArn("ends")}.`,
    `Expiring at ${later}: access view on ${PROD} for ${world.roleArn("renewed")}.`,
  ]);
});

test("a burst is gathered, and keeps to Slack's rate and to Retry-After", async () => {
  const { world, webhook } = await aWorldThatNotifies([
    { on: "granted", slack },
    { on: "granted", sns: TOPIC },
  ]);
  await world.createRole("first", { [ACCESS]: "view" });
  await world.drain();
  for (let index = 0; index < 24; index++) await world.createRole(`${"r".repeat(60)}${index}`, { [ACCESS]: "view" });
  await world.drain();
  webhook.answer = (response) => response.writeHead(429, { "retry-after": "20" }).end("rate_limited");
  await world.advance(2 * SECOND);
  webhook.answer = undefined;
  await world.settle();

  expect(webhook.attempts.map(({ at }) => at - webhook.attempts[0].at)).toEqual([0, SECOND, 21 * SECOND]);
  const [, more] = /^And (\d+) more \(\1 granted\)/.exec(webhook.lines().at(-1));
  expect(webhook.lines().length - 1 + Number(more)).toBe(25);
  expect(new Set(emailsFrom(world).flatMap((text) => text.split("\n"))).size).toBe(25);
});

test("access is given and taken while a receiver keeps Lanyard waiting", async () => {
  const { world, webhook } = await aWorldThatNotifies([{ on: "granted", slack }]);
  const held = new Promise((resolve) => {
    webhook.answer = resolve;
  });
  await world.createRole("ana", { [ACCESS]: "view" });
  const waiting = world.drain();
  const response = await held;
  expect(world.levelOf("prod", "ana")).toBe("view");
  await world.untagRole("ana", ACCESS);
  await world.drain();
  expect([world.levelOf("prod", "ana"), response.destroyed]).toEqual([undefined, false]);
  response.end("ok");
  await waiting;
});

test("a failing receiver is reported without its URL, and gets its notices once it is mended", async () => {
  const { world, webhook } = await aWorldThatNotifies([{ on: "granted", slack }]);
  await world.deploy({
    notify: [
      { on: "granted", slack },
      { on: "finding", sns: TOPIC },
    ],
  });
  const answers = [
    (response) => response.writeHead(302, { location: `${webhook.url}/moved` }).end(),
    (response) => response.destroy(),
    (response, request) => response.writeHead(502).end(`No route to ${request.url}`),
    (response) => response.writeHead(410).end("channel_is_archived"),
  ];
  webhook.answer = (...call) => answers.shift()(...call);
  await world.createRole("ana", { [ACCESS]: "view" });
  await world.settle();
  expect(webhook.attempts.map(({ at }) => (at - webhook.attempts[0].at) / SECOND)).toEqual([0, 5, 15, 35]);
  const doctor = await world.cli("doctor");
  expect(doctor.stdout).toContain("410 channel_is_archived");
  expect(headings(emailsFrom(world))).toEqual(["UnmanagedAdmin", "NotifyFailing"]);
  expect(emailsFrom(world)[1]).toContain("Slack answered 502.");

  await webhook.store(JSON.stringify({ url: webhook.url }));
  await world.settle();
  expect(await world.findings()).toMatchObject([{ message: expect.stringContaining("https URL alone") }]);
  const kept = JSON.stringify([world.printed, await backUpTable(world), world.events(), emailsFrom(world), doctor]);
  expect(kept).not.toContain(WEBHOOK_TOKEN);

  webhook.answer = undefined;
  await webhook.store(webhook.url);
  await skipAhead(world, 5 * MINUTE);
  expect(webhook.lines()).toEqual([expect.stringMatching(/^\[\d{4}-.*Z\] Granted: /)]);
  expect(await reasonsFound(world)).toEqual([]);
});

test("a notice is given up after a day", async () => {
  const { world } = await aWorldThatNotifies([{ on: "granted", sns: TOPIC }]);
  world.sandbox.topics.clear();
  await world.createRole("old", { [ACCESS]: "view" });
  await world.settle();
  expect(await reasonsFound(world)).toEqual(["NotifyFailing"]);
  await createTopic(world);
  await skipAhead(world, DAY);
  await world.createRole("new", { [ACCESS]: "view" });
  await world.settle();
  expect(emailsFrom(world)).toEqual([expect.stringContaining("role/new")]);
  expect(world.printed).toContainEqual(expect.objectContaining({ message: "Notices were given up", count: 1 }));
});

const load = (rule) => loadConfig(`version: 1\nnotify:\n  - ${rule}`);

test("only reconcile gains permissions, and only for the receivers named", () => {
  const home = { stage: "production", partition: "aws", account: "111122223333", region: "us-east-1" };
  const { config } = load(`{ on: Drift, sns: " ${TOPIC}" }\n  - { on: [denied], slack: { secret: lanyard/slack } }`);
  const plain = loadConfig("version: 1");
  const gained = (name) => {
    const before = permissionsFor(name, { ...home, config: plain.config }).map((one) => JSON.stringify(one));
    return permissionsFor(name, { ...home, config }).filter((one) => !before.includes(JSON.stringify(one)));
  };
  expect(["route", "tick", "elevate"].flatMap(gained)).toEqual([]);
  expect(gained("reconcile").map(({ Action, Resource }) => `${Action} ${Resource}`)).toEqual([
    "secretsmanager:GetSecretValue arn:aws:secretsmanager:us-east-1:111122223333:secret:lanyard/slack-??????",
    `sns:Publish ${TOPIC}`,
  ]);
  expect(loadConfig("version: 1\nnotify:").digest).toBe(plain.digest);
});

test.each([
  ["{ on: drift }", "either slack or sns"],
  [`{ on: drift, sns: "${TOPIC}", slack: { secret: a } }`, "either slack or sns"],
  ["{ slack: { secret: a } }", "at least one of elevation"],
  ["{ on: revoke, slack: { secret: a } }", "revoked"],
  [`{ on: drift, sns: "${TOPIC}.fifo" }`, "standard topic"],
  ['{ on: drift, slack: { secret: "lanyard/*" } }', "name of a secret"],
  [`{ on: drift, slack: { secret: "https://example.com/${WEBHOOK_TOKEN}" } }`, "URL goes in that secret"],
  [`{ on: drift, slack: "https://example.com/${WEBHOOK_TOKEN}" }`, "must be a mapping"],
])("%s is refused", (rule, cause) => {
  expect(() => load(rule)).toThrow(cause);
  expect(() => load(rule)).not.toThrow(WEBHOOK_TOKEN);
});
