import { formatTime, HOUR, MINUTE, SECOND } from "@lanyard/core";
import { decodePolicy, listOf, statementsOf } from "@lanyard/core/documents";
import type { ResourceStatus } from "@lanyard/core/namespaces";
import { readStatus } from "@lanyard/operations/status";
import { Sandbox } from "@lanyard/sandbox";
import { openConnection } from "../connect.ts";
import type { Call, Io } from "../io.ts";
import { Admin } from "../local/admin.ts";
import { LocalBackend } from "../local/backend.ts";
import { ROLE } from "../local/provision.ts";
import { Output } from "../output.ts";

const configWith = (staging: "enforce" | "observe") => `
version: 1
clusters:
  - { match: { name: prod }, mode: enforce, oidc: true, podIdentityAgent: true, customResources: true }
  - { match: { name: staging }, mode: ${staging} }
  - { match: { name: "*" }, mode: enforce, oidc: true, podIdentityAgent: true }
allow:
  - { principals: ["role/payments/*"], clusters: { name: "*" }, access: [view, "edit:payments"], pod: ["payments/*"] }
  - { principals: ["role/sre/*"], clusters: { name: "*" }, access: [cluster-admin], maxDuration: 8h }
namespaces:
  - { match: shop, clusters: { name: prod }, actions: ["s3:GetObject"], resources: ["arn:aws:s3:::data/{namespace}/*"] }
workloads:
  dns: { clusters: { name: tools }, preset: external-dns, with: { hostedZones: [Z0123456789ABCDEFGHIJ] } }
grants:
  - { principal: role/auditor, clusters: { name: "*" }, access: [view] }
`;

/** Each result is read back from the sandbox, and the demo fails if it is not what the story says. */
class Story extends Admin {
  readonly out: Output;
  readonly #io: Io;
  readonly backend: LocalBackend;

  constructor(io: Io, sandbox: Sandbox, backend: LocalBackend) {
    super(sandbox);
    this.#io = { ...io, client: sandbox.clientConfig(), now: sandbox.clock.now };
    this.out = new Output(io);
    this.backend = backend;
  }

  chapter(title: string) {
    this.out.line();
    this.out.line(title, "bold");
  }

  async step(what: string, action: () => unknown, thenWait = 2 * SECOND) {
    this.out.line(`  ${what}`);
    await action();
    await this.backend.advance(thenWait);
  }

  shows(what: string, found: unknown, expected: RegExp) {
    const text = [found].flat().join(", ") || "none";
    if (!expected.test(text)) throw new Error(`The demo expected ${what} to match ${expected}, and found: ${text}`);
    this.out.line(`      ${what}: ${text}`, "green");
  }

  async status() {
    return readStatus(await openConnection(this.#io, this.out, { stage: this.backend.stage }));
  }

  async answerTo(role: string, word: string) {
    const found = (await this.status()).requests.find((one) => one.principal.endsWith(`/${role}`) && one.word === word);
    return found && `${found.state}. ${found.message}`;
  }

  async associations(clusterName: string) {
    const { associations = [] } = await this.eks.listPodIdentityAssociations({ clusterName });
    return associations.map(({ namespace, serviceAccount }) => `${namespace}/${serviceAccount}`);
  }
}

async function newCluster(story: Story) {
  story.chapter("1. A new cluster is made ready");
  await story.step("Tag role/payments/dev  lanyard/access/prod = view edit:payments", () =>
    story.createRole("payments/dev", { "lanyard/access/prod": "view edit:payments" }),
  );
  story.shows("status", await story.answerTo("dev", "view"), /^pending/);
  await story.step("Create the cluster prod", () => story.startCluster("prod"));
  story.shows("OIDC provider", await story.providers(), /oidc-provider/);
  story.shows("add-ons", (await story.eks.listAddons({ clusterName: "prod" })).addons, /pod-identity-agent/);
  story.shows("dev, in payments", story.levelOf("prod", "dev", "payments"), /^edit$/);
  story.shows("dev, elsewhere", story.levelOf("prod", "dev"), /^view$/);
  story.shows("auditor, by a standing grant", story.levelOf("prod", "auditor"), /^view$/);
}

async function access(story: Story) {
  story.chapter("2. A tag becomes access, if a rule allows it");
  await story.step(
    "Create the cluster legacy, which has only aws-auth; its creator maps Lanyard's role once",
    async () => {
      await story.startCluster("legacy", "CONFIG_MAP");
      story.addNamespaces("legacy", "payments");
      const row = `- { rolearn: "${story.roleArn(ROLE)}", username: lanyard, groups: ["system:masters"] }\n`;
      story.editAwsAuth("legacy", { mapRoles: row });
    },
  );
  await story.step("Tag role/payments/dev  lanyard/access/legacy = edit:payments cluster-admin", () =>
    story.tagRole("dev", { "lanyard/access/legacy": "edit:payments cluster-admin" }),
  );
  story.shows("aws-auth rows", story.awsAuth("legacy").mapRoles?.match(/(?<=:)role\/\w+/g), /role\/dev/);
  story.shows("dev, in payments", story.levelOf("legacy", "dev", "payments"), /^edit$/);
  story.shows("cluster-admin", await story.answerTo("dev", "cluster-admin"), /^denied/);
}

async function pods(story: Story) {
  story.chapter("3. A tag, or a preset, gives pods their role");
  await story.step("Tag role/payments/api  lanyard/pod/prod = payments/api", () =>
    story.createRole("payments/api", { "lanyard/pod/prod": "payments/api" }),
  );
  const conditions = (await story.trustOf("api")).Statement.flatMap((statement) =>
    "Condition" in statement ? Object.values(statement.Condition as object).flatMap(Object.values) : [],
  );
  story.shows("its trust is limited to", conditions, /cluster\/prod.*payments.*api/);
  story.shows("associations", await story.associations("prod"), /^payments\/api$/);
  story.shows("a new payments/api pod runs as", story.roleOfPod("prod", "payments/api"), /role\/payments\/api$/);
}

async function podRoles(story: Story) {
  story.chapter("4. A team asks from inside the cluster, and gets no more than its namespace's rule");
  const [{ objects }, resource] = [story.cluster("prod"), "podroles.lanyard.internal"];
  function apply(name: string, Resource: string) {
    const spec = { statements: [{ Effect: "Allow", Action: "s3:GetObject", Resource }] };
    objects.put(resource, { metadata: { namespace: "shop", name, generation: 1 }, spec });
  }
  function conditionOf(name: string) {
    const { conditions = [] } = (objects.get(resource, "shop", name)?.status ?? {}) as ResourceStatus;
    return conditions.flatMap(({ type, status, message }) => (status === "True" ? `${type}. ${message}` : []));
  }
  story.addNamespaces("prod", "shop");
  await story.step(
    "Apply the PodRole shop/api, to read data/shop/*",
    () => apply("api", "arn:aws:s3:::data/shop/*"),
    0,
  );
  await story.step(
    "Apply the PodRole shop/greedy, to read data/*",
    () => apply("greedy", "arn:aws:s3:::data/*"),
    2 * MINUTE,
  );
  story.shows("api", conditionOf("api"), /^Ready/);
  story.shows("a new shop/api pod runs as", story.roleOfPod("prod", "shop/api"), /\/namespaces\/prod-shop-api-/);
  story.shows("greedy", conditionOf("greedy"), /^Stalled.*beyond the rule/);
  story.shows("a new shop/greedy pod runs as", story.roleOfPod("prod", "shop/greedy"), /^none$/);
}

async function preset(story: Story) {
  const roles = async () => (await story.iam.listRoles({ PathPrefix: "/eks-lanyard/workloads/" })).Roles ?? [];
  await story.step("Create the cluster tools, which the file gives the preset external-dns", () =>
    story.startCluster("tools"),
  );
  story.shows("its pods run as", story.roleOfPod("tools", "external-dns/external-dns"), /workloads\/tools-dns-/);
  const RoleName = (await roles())[0]?.RoleName;
  const { PolicyDocument = "" } = await story.iam.getRolePolicy({ RoleName, PolicyName: "lanyard" });
  const zones = statementsOf(decodePolicy(PolicyDocument)).flatMap(({ Action, Resource }) =>
    listOf(Action).includes("route53:ChangeResourceRecordSets") ? listOf(Resource) : [],
  );
  story.shows("zones that it may change", zones, /^arn:aws:route53:::hostedzone\/Z0123456789ABCDEFGHIJ$/);
  await story.step("Delete the cluster tools", () => story.eks.deleteCluster({ name: "tools" }));
  story.shows("roles left", (await roles()).length, /^0$/);
}

async function endings(story: Story) {
  story.chapter("5. Access ends when its tag goes, or its time is up");
  await story.step("Remove the tag from role/payments/api", () => story.untagRole("api", "lanyard/pod/prod"));
  story.shows("associations", await story.associations("prod"), /^shop\/api$/);
  story.shows("trust statements (it had 1 of its own)", (await story.trustOf("api")).Statement.length, /^1$/);
  const value = `cluster-admin until=${formatTime(story.sandbox.clock.now() + HOUR)}`;
  await story.step(`Tag role/sre/oncall  lanyard/access/prod = ${value}`, () =>
    story.createRole("sre/oncall", { "lanyard/access/prod": value }),
  );
  story.shows("oncall", story.levelOf("prod", "oncall"), /^cluster-admin$/);
  await story.step("An hour passes", () => {}, HOUR);
  story.shows("oncall", story.levelOf("prod", "oncall"), /^none$/);
  story.shows("dev, untouched", story.levelOf("prod", "dev"), /^view$/);
}

async function drift(story: Story) {
  story.chapter("6. The sweep finds changes made by hand, with every event lost");
  await story.step("Create the cluster staging, then put it in observe mode", () => story.startCluster("staging"));
  story.backend.deploy(configWith("observe"));
  await story.backend.advance(MINUTE);
  story.sandbox.buses.tamper = () => [];
  await story.step(
    "On prod, delete auditor's entry and make dev a cluster admin; on staging, delete auditor's entry",
    async () => {
      for (const clusterName of ["prod", "staging"]) {
        await story.eks.deleteAccessEntry({ clusterName, principalArn: story.roleArn("auditor") });
      }
      await story.eks.associateAccessPolicy({
        ...{ clusterName: "prod", principalArn: story.roleArn("payments/dev"), accessScope: { type: "cluster" } },
        policyArn: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
      });
    },
  );
  story.shows("dev on prod", story.levelOf("prod", "dev"), /^cluster-admin$/);
  await story.step("15 minutes pass", () => {}, 15 * MINUTE);
  story.shows("dev on prod", story.levelOf("prod", "dev"), /^view$/);
  story.shows("auditor on prod", story.levelOf("prod", "auditor"), /^view$/);
  story.shows("auditor on staging", story.levelOf("staging", "auditor"), /^none$/);
  const reported = (await story.status()).findings.filter(({ reason }) => reason === "Drift");
  const messages = reported.map(({ message }) => message);
  story.shows("reported for staging", messages, /deleted by hand/);

  const issuer = story.cluster("prod").shown.identity?.oidc?.issuer?.replace("https://", "") ?? "";
  const deleteProd = () => story.eks.deleteCluster({ name: "prod" });
  await story.step("Delete the cluster prod, and wait for a sweep", deleteProd, 15 * MINUTE);
  const providers = (await story.providers()).filter((arn) => arn.endsWith(issuer));
  story.shows("its OIDC provider", providers, /^none$/);
  const clusters = (await story.status()).clusters.map(({ name }) => name);
  story.shows("clusters in the table", clusters, /^legacy, staging$/);
}

export default async function run({ io }: Call<"demo">) {
  const sandbox = await Sandbox.start({ manualClock: true });
  try {
    const story = new Story(io, sandbox, await LocalBackend.create(sandbox));
    story.out.line("Lanyard's real handlers, against a local sandbox on a simulated clock. Nothing reaches AWS.");
    story.out.line("The indented results are read back from the sandbox.", "dim");
    await story.createRole("auditor");
    story.backend.deploy(configWith("enforce"));
    await story.backend.advance(SECOND);
    for (const chapter of [newCluster, access, pods, preset, podRoles, endings, drift]) await chapter(story);
    story.chapter(
      `Lanyard published ${sandbox.buses.published.length} result events. To try it by hand: lanyard sandbox`,
    );
  } finally {
    sandbox.close();
  }
}
