/** A sandbox with Lanyard deployed in it, on a clock that moves only when a test says so. */

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Admin } from "@lanyard/cli/local/admin";
import { LocalBackend } from "@lanyard/cli/local/backend";
import { run } from "@lanyard/cli/program";
import { Sandbox } from "@lanyard/sandbox";
import { onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { isOutside } from "./calls.ts";

export { DAY, HOUR, MINUTE, SECOND } from "@lanyard/core";

const EVERYTHING = {
  access: ["cluster-admin", "group:*"],
  pod: ["*/*"],
  irsa: ["*/*"],
  node: ["linux", "windows", "fargate", "hybrid", "auto"],
};

/** Enforces on every cluster, and lets any role or user ask for anything. Each key given replaces the default's. */
export function configOf(overrides = {}) {
  return stringify(
    {
      version: 1,
      clusters: [{ match: { name: "*" }, mode: "enforce" }],
      allow: [{ principals: ["role/**", "user/**"], clusters: { name: "*" }, ...EVERYTHING }],
      // The rate limit waits in real time.
      limits: { callsPerSecond: { iam: 100_000, eks: 100_000 } },
      ...(typeof overrides === "string" ? { allow: undefined, clusters: undefined, ...parse(overrides) } : overrides),
    },
    { aliasDuplicateObjects: false },
  );
}

/** `clusters`, with these settings on top of `mode: enforce` for all. */
export const everyCluster = (settings) => ({ clusters: [{ match: { name: "*" }, mode: "enforce", ...settings }] });

/** True of the functions' calls, in any account. */
export const byLanyard = ({ caller }) => /^lanyard(-.*-account)?$/.test(caller.principal?.name ?? "");

export class World extends Admin {
  backend: LocalBackend;
  /** Each line that the functions printed, parsed: logs and metrics. */
  readonly printed = [];
  /** Where commands run. It holds the deployed lanyard.yaml. */
  readonly directory = mkdtempSync(join(tmpdir(), "lanyard-"));

  /** `config` is what `configOf` takes. With `deployed: false` there is a table and no backend. */
  static async start(config = {}, { region = undefined, deployed = true, client = {} } = {}) {
    const world = new World(await Sandbox.start({ manualClock: true, region }));
    world.backend = await LocalBackend.create(world.sandbox, {
      // The SDK's own retries wait in real time, and would hide single faults.
      client: { maxAttempts: 1, retryMode: "standard", ...client },
      print: (line) => world.printed.push(JSON.parse(line)),
    });
    if (deployed) await world.deploy(config);
    else world.write("lanyard.yaml", configOf(config));
    return world;
  }

  close() {
    this.sandbox.close();
    rmSync(this.directory, { recursive: true });
  }

  write(file, content) {
    writeFileSync(join(this.directory, file), content);
  }

  /** Deploys, and lets the first sweep finish. */
  async deploy(config) {
    this.write("lanyard.yaml", configOf(config));
    this.backend.deploy(configOf(config));
    await this.backend.tick();
    await this.backend.drain();
  }

  /** Another account or region, or another caller. */
  as(who) {
    return new Admin(this.sandbox, who);
  }

  get now() {
    return this.sandbox.clock.now();
  }

  /** A time for `until=`. */
  in(duration) {
    return new Date(this.now + duration).toISOString().replace(".000", "");
  }

  /** Handles what is queued, with no time passing. */
  drain() {
    return this.backend.drain();
  }

  advance(duration) {
    return this.backend.advance(duration);
  }

  /** Long enough for quick retries and the second look at IAM, and much less than a sweep. */
  settle() {
    return this.advance(40_000);
  }

  /** Long enough for the next sweep at the default interval. */
  sweep() {
    return this.advance(15 * 60_000 + 40_000);
  }

  /** From now on AWS's events go nowhere. */
  loseEvents() {
    this.sandbox.buses.tamper = () => [];
  }

  /** An active cluster. On `CONFIG_MAP` its creator has mapped Lanyard's role, unless `mapped` is false. */
  async createCluster(name, { mode = "API", tags = {}, namespaces = [], mapped = true, admin = this as Admin } = {}) {
    await admin.startCluster(name, mode, tags);
    admin.addNamespaces(name, ...namespaces);
    if (mode === "CONFIG_MAP" && mapped) admin.editAwsAuth(name, { mapRoles: this.ownRow(admin) });
    await this.advance(2000);
    return admin.clusterArn(name);
  }

  ownRow(admin: Admin = this) {
    const role = admin.account === this.account ? "lanyard" : "lanyard-production-account";
    return `- rolearn: ${admin.roleArn(role)}\n  username: lanyard\n  groups: [system:masters]\n`;
  }

  /** Runs the command in this process, as the administrator. A string is split at spaces. */
  async cli(command, io = {}) {
    const result = { code: 0, stdout: "", stderr: "" };
    result.code = await run(typeof command === "string" ? command.split(" ") : command, {
      stdout: { write: (text) => (result.stdout += text) },
      stderr: { write: (text) => (result.stderr += text) },
      cwd: this.directory,
      now: this.sandbox.clock.now,
      wait: (duration) => this.advance(duration),
      client: { ...this.sandbox.clientConfig(), maxAttempts: 1 },
      ...io,
    });
    return result;
  }

  async json(command) {
    const { stdout, stderr } = await this.cli(`${command} --json`);
    if (!stdout) throw new Error(`lanyard ${command} printed nothing: ${stderr}`);
    return JSON.parse(stdout);
  }

  status() {
    return this.json("status");
  }

  /** Each request as `<principal's name> <word>: <state> <reason>`, sorted. */
  async answers() {
    const { requests } = await this.status();
    return requests.map((one) => `${one.principal.replace(/.*\//, "")} ${one.word}: ${one.state} ${one.reason}`).sort();
  }

  /** All but the one that every cluster has: its creator is an admin that Lanyard does not own. */
  async findings() {
    const { findings } = await this.status();
    return findings.filter(({ reason, resource }) => reason !== "UnmanagedAdmin" || !resource.endsWith(":root"));
  }

  /** Result events, optionally of one type. */
  events(type?) {
    return this.sandbox.buses.published.filter((event) => !type || event["detail-type"] === type);
  }

  /** Each value published for a metric. */
  metric(name) {
    return this.printed.flatMap((line) => (line._aws ? (line[name] ?? []) : []));
  }

  /** The calls that the functions make meanwhile. */
  async callsDuring(work) {
    const start = this.sandbox.calls.length;
    await work();
    return this.sandbox.calls.slice(start).filter(byLanyard);
  }

  /** The actions with which the functions change IAM, EKS, Kubernetes or secrets meanwhile. */
  async writesDuring(work) {
    const calls = await this.callsDuring(work);
    return calls.filter((call) => call.write && isOutside(call)).map(({ action }) => action);
  }
}

/** A world that ends with the test. */
export async function aWorld(config = {}, options = {}) {
  const world = await World.start(config, options);
  onTestFinished(() => world.close());
  return world;
}

/** Goes straight to a later time, and does once what has fallen due, where `advance` would run every sweep between. */
export async function skipAhead(world, duration) {
  world.sandbox.clock.advance(duration);
  await world.settle();
}
