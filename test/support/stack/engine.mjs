// Stands in for Pulumi's engine, the AWS provider and the sst command's RPC server.
// synth.ts bundles it into .sst/platform, where it shares SST's own copy of Pulumi.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { runtime } from "@pulumi/pulumi";

const { account, region, partition, report } = JSON.parse(process.env.SYNTH);

const ARNS = {
  Queue: ["sqs", ""],
  Table: ["dynamodb", "table/"],
  Function: ["lambda", "function:"],
  EventRule: ["events", "rule/"],
  LogGroup: ["logs", "log-group:"],
  MetricAlarm: ["cloudwatch", "alarm:"],
};

/** What AWS would add to a resource's inputs. */
function outputsOf(kind, { name, region: where = region }) {
  if (kind === "RandomBytes") return { base64: Buffer.alloc(32).toString("base64") };
  if (kind === "Role") return { arn: `arn:${partition}:iam::${account}:role/${name}` };
  if (!ARNS[kind]) return {};
  const [service, prefix] = ARNS[kind];
  const arn = `arn:${partition}:${service}:${where}:${account}:${prefix}${name}`;
  return kind === "Queue" ? { arn, url: `http://127.0.0.1:1/${account}/${name}` } : { arn };
}

const LOOKUPS = {
  getRegion: () => ({ region, name: region }),
  getPartition: () => ({ partition }),
  getCallerIdentity: () => ({ accountId: account }),
  getPolicyDocument: ({ statements = [] }) => ({
    json: JSON.stringify({
      Statement: statements.map(({ effect = "Allow", actions, resources }) => ({
        Effect: effect,
        Action: actions,
        Resource: resources,
      })),
    }),
  }),
};

const builds = {};

/** The sst command leaves a ready-made bundle as it is. */
async function buildFunction({ functionID, handler, bundle }) {
  builds[functionID] = { out: bundle, zip: join($cli.paths.work, "artifacts", functionID, "code.zip") };
  return { out: bundle, handler, sourcemaps: [], errors: [] };
}

const PROCEDURES = { "Provider.Aws.Bootstrap": async () => ({ asset: "sst-asset" }), "Runtime.Build": buildFunction };

async function serveProcedures() {
  const server = createServer(async (request, response) => {
    const { method, params } = await json(request);
    const result = await PROCEDURES[method](params[0]);
    response.setHeader("connection", "close").end(JSON.stringify({ result }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  process.env.SST_SERVER = `http://127.0.0.1:${server.address().port}`;
}

export async function record(program) {
  await serveProcedures();
  const resources = [];
  const retained = [];
  const lastPart = (token) => token.split(":").at(-1);
  const mocks = {
    newResource({ type, name, inputs, custom }) {
      const outputs = custom ? outputsOf(lastPart(type), inputs) : {};
      if (custom) resources.push({ kind: lastPart(type), id: name, inputs, ...outputs });
      return { id: name, state: { ...inputs, ...outputs } };
    },
    call: ({ token, inputs }) => LOOKUPS[lastPart(token)](inputs),
  };
  await runtime.setMocks(mocks, $app.name, $app.stage);

  let error;
  // SST makes resources inside apply(), so the graph is whole only when nothing is left to run.
  process.once("beforeExit", () => writeFileSync(report, JSON.stringify({ resources, retained, builds, error })));
  await runtime.runInPulumiStack(() => {
    // Mocks are not shown a resource's options.
    runtime.registerStackTransformation(({ name, opts }) => void (opts.retainOnDelete && retained.push(name)));
    return program().catch(({ message }) => {
      error = message;
    });
  });
}
