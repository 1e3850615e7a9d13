/** From the tarball to an applied module, by the README: OpenTofu with AWS's provider, against moto. */

import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { EventBridge } from "@aws-sdk/client-eventbridge";
import { IAM } from "@aws-sdk/client-iam";
import { SQS } from "@aws-sdk/client-sqs";
import { loadConfig } from "@lanyard/core/config";
import { accountTemplate, FUNCTIONS } from "@lanyard/deployment";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { packInto, readmeSteps, run } from "../support/real/installed.ts";
import { startMoto } from "../support/real/moto.ts";
import { tofuIn } from "../support/real/opentofu.ts";
import { deployed } from "../support/stack/cloudformation.ts";
import { fromSst, fromTerraform, plannedIn, policiesOf, roleFromTemplate } from "../support/stack/compare.ts";
import { FLEET, namingRoles, withLaterSections } from "../support/stack/files.ts";
import { messages, startLambda } from "../support/stack/lambda.ts";
import { ACCOUNT, makeFolder, makeProject, synth } from "../support/stack/synth.ts";

const [REGION, MEMBER] = ["eu-west-1", "444455556666"];

/** moto has no recursion setting, and does not speak the provider's protocol for CloudWatch. These are only planned. */
const BEYOND_MOTO = [
  "aws_lambda_function_recursion_config.reconcile",
  "aws_cloudwatch_dashboard.this",
  ...["dead_letters", "stale_sweep", "failing_revocation", "held_removal"].map(
    (id) => `aws_cloudwatch_metric_alarm.${id}`,
  ),
].map((address) => `module.lanyard.${address}`);
const ON_MOTO = ["-parallelism=30", ...BEYOND_MOTO.map((address) => `-exclude=${address}`)];

/** It uses every section, outgrows an inline policy, names Lanyard's own account, and has a path that looks like a template. */
const fleet = withLaterSections(parse(FLEET));
const CHANGED = JSON.stringify({
  ...fleet,
  allow: [
    ...fleet.allow,
    ...JSON.parse(namingRoles(60)).allow,
    {
      principals: [`${ACCOUNT}:role/\${odd}/*`, `${MEMBER}:role/shared/*`],
      clusters: { name: "*" },
      pod: ["a/*"],
    },
  ],
  accounts: [...fleet.accounts, { id: ACCOUNT, regions: [REGION, "eu-north-1"] }],
});

const memberCall = (endpoint) => `
provider "aws" {
  alias = "member"
  endpoints {
    iam    = "${endpoint}"
    sts    = "${endpoint}"
    events = "${endpoint}"
  }
}

module "lanyard_account" {
  source    = "./modules/lanyard/account"
  providers = { aws = aws.member }

  lanyard_account_id = module.lanyard.account_id
  lanyard_region     = module.lanyard.region
  operators          = ["arn:aws:iam::${ACCOUNT}:role/platform"]
}
`;

async function planOf(tofu, ...args) {
  await tofu("plan", "-out=plan.bin", ...args);
  return JSON.parse(await tofu("show", "-json", "plan.bin"));
}

let moto;
let memberMoto;
beforeAll(async () => {
  [moto, memberMoto] = await Promise.all([startMoto(), startMoto({ account: MEMBER })]);
});
afterAll(() => Promise.all([moto?.stop(), memberMoto?.stop()]));

// The provider spends most of an apply waiting for SQS, so the plans below run meanwhile.
describe.concurrent("a deployment's life", () => {
  let directory;
  let tofu;
  let plan;
  const client = (Service) => new Service({ ...moto.client, region: REGION });
  const shell = (line) => run(directory, "bash", "-ec", line);

  test.sequential("the README's four commands apply it, and another plan has nothing to change", async () => {
    directory = await makeFolder();
    tofu = tofuIn(directory, moto.endpoint, REGION);
    await packInto(directory);
    const [install, init, ...rest] = readmeSteps("terraform");
    expect(rest).toEqual(["terraform init", "terraform apply"]);
    await shell(install);
    await shell(init);
    await tofu("init");
    expect(await tofu("apply", "-auto-approve", ...ON_MOTO)).toMatch(/Apply complete! Resources: \d\d added/);
    expect(await tofu("plan", "-detailed-exitcode", ...ON_MOTO)).toContain("No changes.");
  });

  test.sequential("a changed file stops the apply, until the command that it names has been run", async () => {
    writeFileSync(join(directory, "lanyard.yaml"), CHANGED);
    const refusal = await tofu("apply", "-auto-approve", "-refresh=false", ...ON_MOTO).catch(({ message }) =>
      message.replace(/\s+/g, " "),
    );
    expect(refusal).toContain("lanyard.yaml has changed since this module was exported");
    await shell(/Run `(.+?)`/.exec(refusal)[1]);

    appendFileSync(join(directory, "lanyard.tf"), memberCall(memberMoto.endpoint));
    await tofu("get");
    expect(await tofu("apply", "-auto-approve", ...ON_MOTO)).toMatch(/\d+ added, \d+ changed, 0 destroyed/);
    plan = await planOf(tofu);
    const pending = plan.resource_changes.filter(({ change }) => !change.actions.includes("no-op"));
    expect(pending.map(({ address }) => address).sort()).toEqual(BEYOND_MOTO.toSorted());
  });

  test.sequential("it has the resources, settings and permissions that SST has", async () => {
    const planned = plannedIn(plan, "module.lanyard", "module.lanyard_table");
    expect(fromTerraform(planned)).toEqual(fromSst(await synth(CHANGED, { region: REGION })));
    expect(policiesOf(planned, "lanyard-production-reconcile").length).toBeGreaterThan(1);
    const tagged = planned.filter((resource) => "tags" in resource);
    expect(new Set(tagged.map(({ tags }) => tags.Application))).toEqual(new Set(["lanyard"]));
  });

  test.sequential("another account gets what CloudFormation would give it", () => {
    const target = {
      config: loadConfig(CHANGED).config,
      stage: "production",
      partition: "aws",
      account: ACCOUNT,
      region: REGION,
    };
    const template = deployed(accountTemplate(target, [`arn:aws:iam::${ACCOUNT}:role/platform`]), MEMBER, "us-east-1");
    const planned = plannedIn(plan, "module.lanyard_account");
    expect(fromTerraform(planned).filter(({ kind }) => kind === "role")).toEqual([
      roleFromTemplate(template, "AccountRole"),
      { ...roleFromTemplate(template, "ForwardRole"), name: "lanyard-production-forward" },
    ]);
    const [{ Key, Value }] = template.AccountRole.Tags;
    expect(planned.find(({ kind, label }) => kind === "role" && label === "account").tags[Key]).toBe(Value);

    const targets = planned.filter(({ kind }) => kind === "event_target");
    expect(new Set(targets.map(({ arn }) => arn))).toEqual(new Set([template.ForwardIam.Targets[0].Arn]));
    expect(targets.map(({ label, region }) => `${label} ${region}`).sort()).toEqual([
      ...["clusters", "eks"].flatMap((id) => [`forward_${id} eu-west-1`, `forward_${id} us-west-2`]),
      ...["forward_iam us-east-1", "forward_tags eu-west-1", "forward_tags us-west-2"],
    ]);
  });

  test.sequential("a tag's event reaches the queue from either bus, and the zipped functions turn it into access", async ({
    onTestFinished,
  }) => {
    const detail = { eventName: "TagRole", requestParameters: { roleName: "developer" } };
    const entry = { Source: "aws.iam", DetailType: "AWS API Call via CloudTrail", Detail: JSON.stringify(detail) };
    await client(EventBridge).putEvents({ Entries: [entry, { ...entry, EventBusName: "lanyard-production" }] });
    const { QueueUrl } = await client(SQS).getQueueUrl({ QueueName: "lanyard-production-events" });
    const { Messages } = await client(SQS).receiveMessage({ QueueUrl, MaxNumberOfMessages: 10 });
    expect(Messages.map(({ Body }) => JSON.parse(Body).detail)).toEqual([detail, detail]);

    const planned = plannedIn(plan, "module.lanyard");
    const unzipped = ({ label, filename, handler, timeout, environment: [{ variables }] }) => {
      const folder = join(directory, "unzipped", label);
      for (const [name, bytes] of Object.entries(unzipSync(readFileSync(join(directory, filename))))) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), bytes);
      }
      const { name, assume_role_policy: trust } = planned.find((one) => one.kind === "role" && one.label === label);
      return [
        label,
        { folder, handler, timeout, variables, role: { name, trust, policies: policiesOf(planned, name) } },
      ];
    };
    const functions = Object.fromEntries(planned.filter(({ kind }) => kind === "function").map(unzipped));
    expect(Object.keys(functions).sort()).toEqual(FUNCTIONS.toSorted());
    const { sandbox, admin, invoke, sweep } = await startLambda(functions, REGION);
    onTestFinished(() => sandbox.close());
    await admin.startCluster("prod");
    await admin.createRole("people/developer");
    await sweep("prod");
    expect(admin.levelOf("prod", "developer")).toBeUndefined();

    await admin.tagRole("developer", { "lanyard/access/prod": "view" });
    // moto leaves the account out of what it delivers.
    await invoke("route", messages(JSON.stringify({ account: ACCOUNT, ...JSON.parse(Messages[0].Body) })));
    await invoke("reconcile", messages(admin.clusterArn("prod")));
    expect(admin.levelOf("prod", "developer")).toBe("view");
  });

  test.sequential("it can be destroyed, and the table's module stays", async () => {
    await tofu(
      "destroy",
      "-auto-approve",
      "-parallelism=30",
      "-refresh=false",
      "-target=module.lanyard",
      "-target=module.lanyard_account",
    );
    const left = (await tofu("state", "list")).trim().split("\n");
    expect(left.filter((address) => !address.includes(".data."))).toEqual([
      "module.lanyard_table.aws_dynamodb_table.this",
    ]);
    expect((await client(DynamoDB).listTables({})).TableNames).toEqual(["lanyard-production"]);
    expect([(await client(IAM).listRoles({})).Roles, (await client(SQS).listQueues({})).QueueUrls ?? []]).toEqual([
      [],
      [],
    ]);
  });
});

describe.concurrent("the module alone", () => {
  const FILE = "version: 1";
  let directory;

  test.sequential("is valid and formatted", async () => {
    directory = await makeProject(FILE);
    await run(directory, "node", "node_modules/eks-lanyard/dist/lanyard.js", "export", "terraform", "--out", "module");
    writeFileSync(join(directory, "main.tf"), 'module "lanyard" {\n  source = "./module"\n}\n');
    const tofu = tofuIn(directory, moto.endpoint, REGION);
    await tofu("init");
    expect(await tofu("validate")).toContain("The configuration is valid.");
    expect(await tofu("fmt", "-check", "-recursive", "module")).toBe("");
  });

  test.sequential.each(["us-east-1", "cn-northwest-1"])(
    "makes its own table in %s, and forwards what SST does",
    async (region) => {
      const plan = await planOf(tofuIn(directory, moto.endpoint, region));
      const names = (resources) =>
        resources.map((one) => [one.kind, one.region, /rule|role|table/.test(one.kind) && one.name].join()).sort();
      const planned = plannedIn(plan, "module.lanyard", "module.lanyard.module.table[0]").filter(
        ({ kind }) => !["role_policy", "queue_redrive_policy"].includes(kind),
      );
      expect(names(planned)).toEqual(names(fromSst(await synth(FILE, { region }))));
      const warned = plan.checks.filter(({ status }) => status === "fail").map(({ address }) => address.name);
      expect(warned).toEqual(region === "us-east-1" ? [] : ["forwarding"]);
    },
  );

  test.sequential("refuses a table of the right name that is not Lanyard's", async () => {
    await new DynamoDB({ ...moto.client, region: "us-west-1" }).createTable({
      TableName: "lanyard-production",
      BillingMode: "PAY_PER_REQUEST",
      AttributeDefinitions: [{ AttributeName: "id", AttributeType: "S" }],
      KeySchema: [{ AttributeName: "id", KeyType: "HASH" }],
    });
    const call = 'module "lanyard" {\n source = "./module"\n existing_table = { name = "lanyard-production" }\n}';
    writeFileSync(join(directory, "main.tf"), call);
    await expect(tofuIn(directory, moto.endpoint, "us-west-1")("plan")).rejects.toThrow("is not Lanyard's");
  });
});
