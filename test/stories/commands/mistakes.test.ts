import { parseGrantEnd, parsePastTime } from "@lanyard/cli/typed";
import { formatTime } from "@lanyard/core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { World } from "../../support/world.ts";

describe("a mistake gets its cause, and no stack trace", () => {
  let world: World;
  beforeAll(async () => {
    world = await World.start({ regions: ["us-east-1", "eu-west-1"] });
    await world.createCluster("prod");
    await world.createCluster("twin");
    await world.createCluster("twin", { admin: world.as({ region: "eu-west-1" }) });
    await world.createRole("sre/oncall");
    await world.iam.createUser({ UserName: "ana" });
    await world.sweep();
  });
  afterAll(() => world.close());

  test.each([
    ["stauts", "Did you mean status?"],
    ["plan --config missing.yaml", "There is no file missing.yaml."],
    ["validate --config .", ". cannot be read"],
    ["status --stage prod", "There is no table lanyard-prod in us-east-1 of account 111122223333."],
    ["status --stage a/b", `"a/b" is not a stage's name.`],
    ["status --region Ireland", '"ireland" is not an AWS region'],
    ["who prdo", 'There is no cluster "prdo" in us-east-1 or eu-west-1 of account 111122223333. Did you mean "prod"?'],
    ["grant prod oncall view", "The clusters are "],
    ["revoke oncall prdo", 'Did you mean "prod"?'],
    ["revoke oncall twin", "could be"],
    ["revoke oncall env=dev", "No cluster matches env=dev, and no tag is for it."],
    ["who PROD", 'Did you mean "prod"?'],
    ["who eu-west-1:prod", "Did you mean 111122223333:us-east-1:prod?"],
    ["history arn:aws:eks:us-east-1:111122223333:cluster/prdo", 'Did you mean "prod"?'],
    ["who twin", "could be 111122223333:eu-west-1:twin or 111122223333:us-east-1:twin"],
    ["who 444455556666:prod", "Account 444455556666 is not enrolled."],
    ["who env=prod", "must be one cluster's name or ARN"],
    ["who prod --at 12/25/2020", "Write it year first"],
    ["who prod --at tomorrow", "is in the future"],
    ["history --since 1d --until 2d", "--until is earlier than --since."],
    ["history --principal oncal", "Did you mean role/sre/oncall?"],
    ["explain oncal", "Did you mean role/sre/oncall?"],
    ["revoke oncal prod", "Did you mean role/sre/oncall?"],
    ["release prod oncal", "Did you mean role/sre/oncall?"],
    ["grant ana prod view", "Did you mean user/ana?"],
    ["grant role/ops/oncall prod view", "Did you mean arn:aws:iam::111122223333:role/sre/oncall?"],
    ["grant oncall prod veiw", 'Did you mean "view"?'],
    ["grant oncall prod web/api", "Write pod:web/api or irsa:web/api"],
    ["grant user/ana prod pod:web/api", "(NotARole)"],
    ["grant oncall prod view --for 2", "not a duration with a unit"],
    ["grant oncall prod view --for 999999999999d", "at most 3660d"],
    ["grant oncall prod view --until 2020-01-01", "Give an end that is in the future."],
    ["grant oncall prod view --for 1h --until tomorrow", "not both"],
    ["revoke oncall", "Name either a cluster, or --everywhere."],
    ["revoke oncall --everywhere view", "Name either a cluster, or --everywhere."],
    ["adopt", "Name either a cluster, or --iam."],
  ])("%s", async (command, cause) => {
    const { code, stdout, stderr } = await world.cli(command);
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    expect(stderr).toContain(cause);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  test("a profile that gives no credentials is named", async () => {
    const client = { ...world.sandbox.clientConfig(), credentials: failWith({ name: "CredentialsProviderError" }) };
    expect((await world.cli("status --profile prdo", { client })).stderr).toContain("found for the profile prdo");
  });

  const failWith = (fields) => () => Promise.reject(Object.assign(new Error(), fields));
  test.each([
    ["No AWS credentials were found", { credentials: failWith({ name: "CredentialsProviderError" }) }],
    ["AWS cannot be reached in us-east-1", { requestHandler: { handle: failWith({ code: "ECONNREFUSED" }) } }],
    ["AWS refused your credentials", { requestHandler: { handle: failWith({ name: "ExpiredToken" }) } }],
  ])("%s", async (cause, settings) => {
    const io = { client: { ...world.sandbox.clientConfig(), maxAttempts: 1, ...settings } };
    expect(await world.cli("status", io)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
    expect(JSON.parse((await world.cli("doctor --json", io)).stdout).checks).toEqual([
      { check: "credentials", ok: false, message: expect.stringContaining(cause), fix: expect.stringMatching(/--\w+/) },
    ]);
  });
});

describe("times and durations as people type them", () => {
  const now = Date.parse("2027-03-10T12:00:00Z");

  test.each([
    ["now", "2027-03-10T12:00:00Z"],
    ["90m", "2027-03-10T10:30:00Z"],
    ["-2h", "2027-03-10T10:00:00Z"],
    [" 3 Days Ago ", "2027-03-07T12:00:00Z"],
    ["1w2d", "2027-03-01T12:00:00Z"],
    ["P1DT2H", "2027-03-09T10:00:00Z"],
    ["PT30M", "2027-03-10T11:30:00Z"],
    ["Yesterday", "2027-03-09T00:00:00Z"],
    ["today 03:15+01:00", "2027-03-10T02:15:00Z"],
    ["2027/3/1 9:05 UTC", "2027-03-01T09:05:00Z"],
    ["99999999d", "1970-01-01T00:00:00Z"],
  ])("%j is %s", (typed, time) => expect(formatTime(parsePastTime("--at", typed, now))).toBe(time));

  test.each([
    ["6M", "could be minutes or months"],
    ["P6M", "could be minutes or months"],
    ["3 months", "is not a time"],
    ["01/02/2027", "year first"],
    ["2027-03-01 9:05 PM", "24-hour clock"],
    ["2027-03-01 09:05 CET", "with an offset"],
    ["", "is not a time"],
  ])("%j is refused", (typed, cause) => expect(() => parsePastTime("--at", typed, now)).toThrow(cause));

  test("a grant can end tomorrow morning", () => {
    expect(formatTime(parseGrantEnd({ until: "tomorrow 9:00" }, now))).toBe("2027-03-11T09:00:00Z");
  });
});
