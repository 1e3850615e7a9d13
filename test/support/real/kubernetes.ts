/** A real Kubernetes control plane on loopback, standing behind one of the sandbox's clusters. */

import { spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { createServer as createTcpServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { loopbackCertificate } from "@lanyard/sandbox";
import { callKubernetes } from "../kubernetes-client.ts";
import { BIN, kubeconfigOf, kubectl } from "./kubectl.ts";

const RBAC = "rbac.authorization.k8s.io";
export const AWS_AUTH = "/api/v1/namespaces/kube-system/configmaps/aws-auth";

const POLICY_ROLES = {
  AmazonEKSViewPolicy: "view",
  AmazonEKSEditPolicy: "edit",
  AmazonEKSAdminPolicy: "admin",
  AmazonEKSClusterAdminPolicy: "cluster-admin",
};

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createTcpServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as { port: number }).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

const flags = (values) => Object.entries(values).map(([name, value]) => `--${name}=${value}`);

export class RealCluster {
  endpoint = "";
  readonly #world;
  readonly #name;
  readonly #directory = mkdtempSync(join(tmpdir(), "lanyard-kubernetes-"));
  readonly #adminToken = randomUUID();
  readonly #programs = [];
  #certificate = "";
  #webhooks;

  private constructor(world, name) {
    this.#world = world;
    this.#name = name;
  }

  /** Like `world.createCluster`, but the cluster's endpoint is a real API server. It takes several seconds. */
  static async create(world, name, { mode = "API", tags = {}, namespaces = [], mapped = true } = {}) {
    const real = new RealCluster(world, name);
    try {
      await real.#start();
      await world.startCluster(name, mode, tags);
      world.cluster(name).shown.endpoint = real.endpoint;
      await real.addNamespaces(...namespaces);
      if (mode === "CONFIG_MAP" && mapped) await real.editAwsAuth({ mapRoles: world.ownRow() });
      await world.advance(2000);
      return real;
    } catch (error) {
      await real.close();
      throw error;
    }
  }

  async close() {
    for (const { child, exited } of this.#programs) {
      child.kill("SIGKILL");
      await exited;
    }
    this.#webhooks?.close().closeAllConnections();
    rmSync(this.#directory, { recursive: true, force: true });
  }

  /** One call, as an administrator whom aws-auth cannot lock out. A body of text is sent as YAML. */
  api(method, path, body?) {
    return callKubernetes(this.endpoint, this.#adminToken, method, path, body);
  }

  /** `undefined` when there is no such object. */
  async get(path) {
    const { status, body } = await this.api("GET", path);
    if (status !== 200 && status !== 404) throw new Error(`GET ${path}: ${body.message}`);
    return status === 200 ? body : undefined;
  }

  async post(collection, object) {
    const { status, body } = await this.api("POST", collection, object);
    if (status !== 201) throw new Error(`POST ${collection}: ${body.message}`);
    return body;
  }

  async addNamespaces(...names) {
    for (const name of names) await this.post("/api/v1/namespaces", { metadata: { name } });
  }

  async awsAuth() {
    return (await this.get(AWS_AUTH))?.data ?? {};
  }

  /** Replaces these keys of aws-auth. */
  async editAwsAuth(data) {
    const current = await this.get(AWS_AUTH);
    if (!current) return this.post(AWS_AUTH.replace("/aws-auth", ""), { metadata: { name: "aws-auth" }, data });
    const { status, body } = await this.api("PUT", AWS_AUTH, { ...current, data: { ...current.data, ...data } });
    if (status !== 200) throw new Error(`PUT aws-auth: ${body.message}`);
  }

  kubectl(who, command, input = "") {
    return kubectl(this.#world, this.#name, who, command, input);
  }

  /** `kubectl auth can-i`. Someone who cannot even sign in gets false too. */
  async can(who, what) {
    const { stdout, stderr } = await this.kubectl(who, `auth can-i ${what}`);
    if (/^(yes|no)\b/.test(stdout) || /You must be logged in/.test(stderr)) return stdout.startsWith("yes");
    throw new Error(`kubectl gave no answer: ${stderr}`);
  }

  #file(name, content) {
    writeFileSync(join(this.#directory, name), content);
    return join(this.#directory, name);
  }

  #kubeconfig(name, server, token = "unused") {
    return this.#file(name, kubeconfigOf(server, this.#certificate, token));
  }

  #run(name, settings) {
    const child = spawn(join(BIN, name), flags(settings), { env: {}, stdio: ["ignore", "ignore", "pipe"] });
    const program = { name, child, log: "", ended: false, exited: undefined };
    child.stderr.on("data", (chunk) => (program.log = (program.log + chunk).slice(-2000)));
    program.exited = once(child, "close")
      .catch((error) => (program.log = `${error.message}. Run: node scripts/install-servers.mjs kubernetes`))
      .finally(() => (program.ended = true));
    this.#programs.push(program);
  }

  async #until(what, isReady) {
    for (const end = Date.now() + 180_000; !(await isReady().catch(() => false)); await sleep(200)) {
      const dead = this.#programs.find(({ ended }) => ended);
      if (dead) throw new Error(`${dead.name} stopped: ${dead.log}`);
      if (Date.now() > end) throw new Error(`Gave up waiting for ${what}: ${this.#programs.at(-1).log}`);
    }
  }

  async #start() {
    const { cert, private: key } = await loopbackCertificate();
    this.#certificate = cert;
    const webhooks = await this.#serveWebhooks(cert, key);
    const [client, peer, port] = await freePorts(3);
    this.endpoint = `https://127.0.0.1:${port}`;
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const signingKey = this.#file("accounts.key", privateKey.export({ type: "sec1", format: "pem" }));

    this.#run("etcd", {
      "data-dir": join(this.#directory, "etcd"),
      "listen-client-urls": `http://127.0.0.1:${client}`,
      "advertise-client-urls": `http://127.0.0.1:${client}`,
      "listen-peer-urls": `http://127.0.0.1:${peer}`,
      "initial-advertise-peer-urls": `http://127.0.0.1:${peer}`,
      "initial-cluster": `default=http://127.0.0.1:${peer}`,
      "unsafe-no-fsync": true,
    });
    this.#run("kube-apiserver", {
      "etcd-servers": `http://127.0.0.1:${client}`,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": port,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "127.0.1.0/24",
      "tls-cert-file": this.#file("api.crt", cert),
      "tls-private-key-file": this.#file("api.key", key),
      "service-account-issuer": this.endpoint,
      "service-account-key-file": signingKey,
      "service-account-signing-key-file": signingKey,
      "token-auth-file": this.#file("tokens.csv", `${this.#adminToken},admin,admin,system:masters\n`),
      "authentication-token-webhook-config-file": this.#kubeconfig("authenticate", `${webhooks}/authenticate`),
      "authentication-token-webhook-version": "v1",
      "authentication-token-webhook-cache-ttl": "0s",
      "authorization-mode": "RBAC,Webhook",
      "authorization-webhook-config-file": this.#kubeconfig("authorize", `${webhooks}/authorize`),
      "authorization-webhook-version": "v1",
      "authorization-webhook-cache-authorized-ttl": "0s",
      "authorization-webhook-cache-unauthorized-ttl": "0s",
    });
    await this.#until("the API server", async () => (await this.api("GET", "/readyz")).status === 200);
    await this.#until("kube-public", () => this.get("/api/v1/namespaces/kube-public"));
    await this.#fillRoles();
  }

  /** `view`, `edit` and `admin` are empty until the aggregation controller has run, and each includes the last. */
  async #fillRoles() {
    this.#run("kube-controller-manager", {
      kubeconfig: this.#kubeconfig("admin", this.endpoint, this.#adminToken),
      controllers: "clusterrole-aggregation,namespace",
      "leader-elect": false,
      "bind-address": "127.0.0.1",
      "secure-port": 0,
    });
    await this.#until("the aggregated roles", async () => {
      const { rules } = await this.get(`/apis/${RBAC}/v1/clusterroles/admin`);
      return rules.some(({ resources }) => resources.includes("namespaces"));
    });
    for (const role of Object.values(POLICY_ROLES)) {
      // A copy, since an access policy is a fixed list that no ClusterRole aggregates into.
      const name = `access-policy:${role}`;
      const { rules } = await this.get(`/apis/${RBAC}/v1/clusterroles/${role}`);
      await this.post(`/apis/${RBAC}/v1/clusterroles`, { metadata: { name }, rules });
      await this.post(`/apis/${RBAC}/v1/clusterrolebindings`, {
        metadata: { name },
        roleRef: { apiGroup: RBAC, kind: "ClusterRole", name },
        subjects: [{ apiGroup: RBAC, kind: "Group", name }],
      });
    }
  }

  /** EKS's two webhooks: one says who holds a token, and one allows what an entry's access policies allow. */
  async #serveWebhooks(cert, key) {
    this.#webhooks = createServer({ cert, key }, async (message, response) => {
      const review = (await json(message)) as { spec };
      const answering = message.url.startsWith("/authenticate")
        ? this.#authenticate(review.spec)
        : this.#authorize(review.spec);
      await answering.then(
        (status) =>
          response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ ...review, status })),
        (error) => response.writeHead(500).end(error.message),
      );
    });
    await once(this.#webhooks.listen(0, "127.0.0.1"), "listening");
    return `https://127.0.0.1:${this.#webhooks.address().port}`;
  }

  async #authenticate({ token }) {
    // The sandbox's authenticator reads its own copy of aws-auth.
    this.#world.cluster(this.#name).objects.put("configmaps", {
      metadata: { name: "aws-auth", namespace: "kube-system" },
      data: await this.awsAuth(),
    });
    const user = this.#world.sandbox.reviewToken(this.#world.cluster(this.#name), token);
    if (!user) return { authenticated: false };
    const policies = [...user.policies].flatMap(([arn, { type, namespaces }]) =>
      (type === "cluster" ? [""] : namespaces).map((scope) => `${POLICY_ROLES[arn.split("/").at(-1)]}/${scope}`),
    );
    return { authenticated: true, user: { username: user.username, groups: user.groups, extra: { policies } } };
  }

  async #authorize({ extra, resourceAttributes, nonResourceAttributes }) {
    const groups = (extra?.policies ?? [])
      .map((policy) => policy.split("/"))
      .filter(([, scope]) => !scope || scope === resourceAttributes?.namespace)
      .map(([role]) => `access-policy:${role}`);
    if (groups.length === 0) return { allowed: false };
    const { status } = await this.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {
      spec: { groups, resourceAttributes, nonResourceAttributes },
    });
    return { allowed: status.allowed };
  }
}
