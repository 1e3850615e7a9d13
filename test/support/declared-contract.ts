/** What `lanyard sync` does with the `iam` section on any AWS. It runs on the sandbox and on moto. */

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { IAM } from "@aws-sdk/client-iam";
import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { run } from "@lanyard/cli/program";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HOME } from "./accounts.ts";
import { withoutWaits } from "./commands.ts";
import {
  enforcing,
  iamContents,
  keysIn,
  namesIn,
  policyArn,
  READ_ONLY,
  reading,
  storedIn,
  trusting,
} from "./declared.ts";
import { configOf, MINUTE } from "./world.ts";

/** The action of a request that changes IAM or a secret. */
function writeIn({ headers, body }) {
  const service = /\/(iam|secretsmanager)\/aws4_request/.exec(headers.authorization)?.[1];
  const action = headers["x-amz-target"]?.split(".")[1] ?? new URLSearchParams(String(body)).get("Action");
  return service && !/^(Get|List|Describe)/.test(action) ? [action] : [];
}

const FIRST = {
  trustPolicies: { ec2: trusting("ec2") },
  policies: {
    reports: { description: "Reads reports", document: reading("reports") },
    logs: { document: reading("logs") },
  },
  roles: {
    reporter: {
      trust: "ec2",
      description: "Writes the reports",
      maxSessionDuration: "2h",
      policies: ["reports", READ_ONLY],
      inlinePolicies: { drafts: reading("drafts 100%+") },
      tags: { team: "finance" },
    },
    partner: {
      trust: { Statement: { Effect: "Allow", Principal: { AWS: "444455556666" }, Action: "sts:AssumeRole" } },
    },
  },
  users: { ada: { accessKey: true, loginProfile: true, policies: ["logs"], tags: { team: "audit" } }, bob: {} },
  groups: { auditors: { users: ["ada"], policies: ["reports"], inlinePolicies: { ledger: reading("ledger") } } },
  nodePools: { gpu: { policies: ["logs"] } },
};

const SECOND = {
  ...FIRST,
  trustPolicies: { ec2: trusting("lambda") },
  policies: { ...FIRST.policies, reports: { ...FIRST.policies.reports, document: reading("reports-2") } },
  roles: {
    ...FIRST.roles,
    reporter: {
      trust: "ec2",
      description: "Reads the logs",
      policies: ["logs"],
      inlinePolicies: { finals: reading("finals") },
      boundary: READ_ONLY,
      tags: { cost: "42" },
    },
  },
  users: { ada: { accessKey: true }, bob: { policies: ["logs"] } },
  groups: { auditors: { users: ["bob"], policies: ["logs"] } },
};

/** `start` gives an empty account: `{ client, stop }`. */
export function declaredContract(name, start) {
  describe(`declared IAM on ${name}`, () => {
    const cwd = mkdtempSync(join(tmpdir(), "lanyard-"));
    let aws;
    let iam;
    let secrets;
    let skipped = 0;

    beforeAll(async () => {
      aws = await start();
      iam = new IAM(aws.client);
      secrets = new SecretsManager(aws.client);
    });
    afterAll(async () => {
      rmSync(cwd, { recursive: true });
      await aws?.stop();
    });

    async function lanyard(command, section) {
      writeFileSync(join(cwd, "lanyard.yaml"), configOf(enforcing(section, { clusters: [], allow: [] })));
      // Just after its own write, Lanyard takes a different trust policy for a stale read.
      skipped += MINUTE;
      const result = { stdout: "", stderr: "", writes: [] };
      const handle = (request, options) => {
        result.writes.push(...writeIn(request));
        return iam.config.requestHandler.handle(request, options);
      };
      const code = await run([...command.split(" "), "--json"], {
        stdout: { write: (text) => (result.stdout += text) },
        stderr: { write: (text) => (result.stderr += withoutWaits(text)) },
        cwd,
        now: () => Date.now() + skipped,
        wait: async (duration) => (skipped += duration),
        client: { ...aws.client, requestHandler: { handle } },
      });
      return { ...result, ...JSON.parse(result.stdout || "{}"), code };
    }

    async function sync(section, flags = "") {
      const result = await lanyard(`sync${flags}`, section);
      expect(result).toMatchObject({ code: 0, stderr: "", findings: [] });
      return result;
    }

    async function expectQuiet(section) {
      expect(await sync(section)).toMatchObject({ writes: [], changes: [] });
    }

    const stored = (name) => storedIn(secrets, name);
    const keysOf = (user) => keysIn(iam, user);

    test("a wrong declaration is refused with its file, line and cause, and nothing is written", async () => {
      const result = await lanyard("sync --create-table", { ...FIRST, groups: { auditors: { users: ["adda"] } } });
      expect(result).toMatchObject({ code: 1, writes: [] });
      expect(result.stderr).toMatch(/lanyard\.yaml:\d+: iam\.groups\.auditors\.users\[0\]: .*Did you mean "ada"/);
    });

    test("a plan lists what would be made, and makes nothing", async () => {
      const { code, changes, writes } = await lanyard("plan", FIRST);
      expect({ code, writes }).toEqual({ code: 2, writes: [] });
      expect(changes.map(({ action, kind, key }) => `${action} ${kind} ${key}`).sort()).toEqual([
        "create credential ada/accesskey",
        "create credential ada/login",
        "create group auditors",
        "create policy logs",
        "create policy reports",
        "create profile us-east-1-gpu",
        "create role partner",
        "create role reporter",
        "create role us-east-1-gpu",
        "create user ada",
        "create user bob",
      ]);
    });

    test("one sync makes everything", async () => {
      await sync(FIRST, " --create-table");
      const path = "/lanyard/";
      expect(await iamContents(iam)).toMatchObject({
        policies: { reports: { path, document: reading("reports") }, logs: { path, document: reading("logs") } },
        roles: {
          reporter: {
            path,
            trust: trusting("ec2"),
            description: "Writes the reports",
            session: 7200,
            policies: [policyArn("reports"), READ_ONLY],
            inline: { drafts: reading("drafts 100%+") },
            tags: { team: "finance" },
          },
          "us-east-1-gpu": { path, policies: expect.arrayContaining([policyArn("logs")]) },
        },
        users: { ada: { path, groups: ["auditors"], policies: [policyArn("logs")] }, bob: { groups: [] } },
        groups: { auditors: { path, policies: [policyArn("reports")], inline: { ledger: reading("ledger") } } },
        profiles: { "us-east-1-gpu": { path, role: "us-east-1-gpu" } },
      });
      expect(await keysOf("ada")).toEqual([(await stored("ada/accesskey")).id]);
      expect(await stored("ada/login")).toEqual({ username: "ada", password: expect.stringMatching(/^.{32,}$/) });
      await iam.getLoginProfile({ UserName: "ada" });
    });

    test("a second sync writes nothing", () => expectQuiet(FIRST));

    test("a policy that is only written another way is not drift", async () => {
      const reworded = (document) =>
        JSON.stringify(
          { Statement: { ...document.Statement[0], Action: "s3:getobject" }, Version: "2012-10-17" },
          null,
          2,
        );
      await iam.putGroupPolicy({
        GroupName: "auditors",
        PolicyName: "ledger",
        PolicyDocument: reworded(reading("ledger")),
      });
      const Statement = [
        { Action: ["sts:AssumeRole"], Effect: "Allow", Principal: { AWS: "arn:aws:iam::444455556666:root" } },
      ];
      const PolicyDocument = JSON.stringify({ Version: "2012-10-17", Statement });
      await iam.updateAssumeRolePolicy({ RoleName: "partner", PolicyDocument });
      await expectQuiet(FIRST);
    });

    test("changes are made in place, so every id stays", async () => {
      const before = await iamContents(iam);
      const key = await stored("ada/accesskey");
      await sync(SECOND);
      const after = await iamContents(iam);
      expect(after.policies.reports).toEqual({
        ...before.policies.reports,
        versions: ["v1", "v2"],
        document: reading("reports-2"),
      });
      expect(after.roles.reporter).toEqual({
        ...before.roles.reporter,
        trust: trusting("lambda"),
        description: "Reads the logs",
        session: 3600,
        policies: [policyArn("logs")],
        inline: { finals: reading("finals") },
        boundary: READ_ONLY,
        tags: { cost: "42" },
      });
      expect(after.users).toEqual({
        ada: { ...before.users.ada, groups: [], policies: [], tags: {} },
        bob: { ...before.users.bob, groups: ["auditors"], policies: [policyArn("logs")] },
      });
      expect(after.groups.auditors).toEqual({ ...before.groups.auditors, policies: [policyArn("logs")], inline: {} });
      expect(await stored("ada/accesskey")).toEqual(key);
      await expect(iam.getLoginProfile({ UserName: "ada" })).rejects.toThrow(/Login Profile/i);
      await expectQuiet(SECOND);
    });

    test("changes made by hand are drift: a plan shows them, and a sync undoes them", async () => {
      const before = await iamContents(iam);
      const RoleName = "reporter";
      const anything = JSON.stringify(reading("*"));
      await iam.attachRolePolicy({ RoleName, PolicyArn: READ_ONLY });
      await iam.detachRolePolicy({ RoleName, PolicyArn: policyArn("logs") });
      await iam.putRolePolicy({ RoleName, PolicyName: "finals", PolicyDocument: anything });
      await iam.putRolePolicy({ RoleName, PolicyName: "extra", PolicyDocument: anything });
      await iam.deleteRolePermissionsBoundary({ RoleName });
      await iam.tagRole({ RoleName, Tags: [{ Key: "cost", Value: "0" }] });
      await iam.updateRole({ RoleName, Description: "Mine now", MaxSessionDuration: 43_200 });
      await iam.updateAssumeRolePolicy({ RoleName, PolicyDocument: JSON.stringify(trusting("ecs")) });
      await iam.createPolicyVersion({ PolicyArn: policyArn("logs"), PolicyDocument: anything, SetAsDefault: true });
      await iam.addUserToGroup({ GroupName: "auditors", UserName: "ada" });
      await iam.attachUserPolicy({ UserName: "bob", PolicyArn: READ_ONLY });
      await iam.createAccessKey({ UserName: "ada" });
      await iam.removeRoleFromInstanceProfile({ InstanceProfileName: "us-east-1-gpu", RoleName: "us-east-1-gpu" });

      const { code, changes, writes } = await lanyard("plan", SECOND);
      expect({ code, writes }).toEqual({ code: 2, writes: [] });
      expect(changes.map(({ kind, key, drift }) => `${kind} ${key} ${drift}`).sort()).toEqual([
        "credential ada/accesskey true",
        "group auditors true",
        "policy logs true",
        "profile us-east-1-gpu true",
        "role reporter true",
        `trust-policy arn:aws:iam::${HOME}:role/lanyard/reporter true`,
        "user bob true",
      ]);
      // Only the trust policy's own change tells of it.
      const role = changes.find(({ kind }) => kind === "role");
      expect(role.before.trust).toEqual(role.after.trust);

      await sync(SECOND);
      const logs = { ...before.policies.logs, versions: ["v1", "v2", "v3"] };
      expect(await iamContents(iam)).toEqual({ ...before, policies: { ...before.policies, logs } });
      expect(await keysOf("ada")).toEqual([(await stored("ada/accesskey")).id]);
      await expectQuiet(SECOND);
    });

    test("a policy that keeps changing loses its oldest versions, and stays within IAM's five", async () => {
      for (const bucket of ["a", "b", "c", "logs"]) {
        await sync({ ...SECOND, policies: { ...SECOND.policies, logs: { document: reading(bucket) } } });
      }
      const { logs } = (await iamContents(iam)).policies;
      expect(logs).toMatchObject({ versions: ["v3", "v4", "v5", "v6", "v7"], document: reading("logs") });
    });

    test("what is deleted by hand is made again", async () => {
      await iam.deleteRole({ RoleName: "partner" });
      await iam.deleteAccessKey({ UserName: "ada", AccessKeyId: (await keysOf("ada"))[0] });
      const { changes } = await sync(SECOND);
      expect(changes.map(({ key, drift }) => `${key} ${drift}`).sort()).toEqual(["ada/accesskey true", "partner true"]);
      expect(await namesIn(iam)).toContain("roles/partner");
      expect(await keysOf("ada")).toEqual([(await stored("ada/accesskey")).id]);
    });

    // https://github.com/redradrat/aws-iam-operator/issues/6
    test("a role goes in one sync, whatever was attached to it and by whom", async () => {
      await iam.attachRolePolicy({ RoleName: "reporter", PolicyArn: READ_ONLY });
      await iam.createInstanceProfile({ InstanceProfileName: "by-hand" });
      await iam.addRoleToInstanceProfile({ InstanceProfileName: "by-hand", RoleName: "reporter" });
      await sync({ ...SECOND, roles: { partner: SECOND.roles.partner } });
      const { roles, profiles } = await iamContents(iam);
      expect(Object.keys(roles).sort()).toEqual(["partner", "us-east-1-gpu"]);
      expect(profiles["by-hand"].role).toBeUndefined();
    });

    test("one sync removes the rest in dependency order, and nothing of anyone else's", async () => {
      await sync({});
      expect(await namesIn(iam)).toEqual(["profiles/by-hand"]);
      expect((await secrets.listSecrets({})).SecretList).toEqual([]);
      await expectQuiet({});
    });
  });
}
