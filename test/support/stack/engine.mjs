// Stands in for Pulumi's engine, the AWS provider and the sst command's RPC server.
// synth.ts bundles it into .sst/platform, where it shares SST's own copy of Pulumi.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { runtime } from "@pulumi/pulumi";

const { account, region, partition, table, defaultBus, deployed, report } = JSON.parse(process.env.SYNTH);

const ARNS = {
  Queue: ["sqs", ""],
  Table: ["dynamodb", "table/"],
  Function: ["lambda", "function:"],
  EventBus: ["events", "event-bus/"],
  EventRule: ["events", "rule/"],
  LogGroup: ["logs", "log-group:"],
  MetricAlarm: ["cloudwatch", "alarm:"],
};

/** What AWS would add to a resource's inputs. */
function outputsOf(kind, { name, path = "/", eventBusName, region: where = region }) {
  if (kind === "RandomBytes") return { base64: Buffer.alloc(32).toString("base64") };
  if (kind === "Role" || kind === "Policy") {
    return { arn: `arn:${partition}:iam::${account}:${kind.toLowerCase()}${path}${name}` };
  }
  if (!ARNS[kind]) return {};
  const [service, prefix] = ARNS[kind];
  const arn = `arn:${partition}:${service}:${where}:${account}:${prefix}${eventBusName ? `${eventBusName}/` : ""}${name}`;
  return kind === "Queue" ? { arn, url: `http://127.0.0.1:1/${account}/${name}` } : { arn };
}

const LOOKUPS = {
  getRegion: () => ({ region, name: region }),
  getPartition: () => ({ partition }),
  getCallerIdentity: () => ({ accountId: account }),
  getTable: ({ name }) =>
    table ?? Promise.reject(new Error(`reading DynamoDB Table (${name}): couldn't find resource`)),
  getRole: ({ name }) => (deployed ? { name } : Promise.reject(new Error(`reading IAM Role (${name}): not found`))),
  getResource: () => (defaultBus ? { properties: JSON.stringify(defaultBus) } : Promise.reject(new Error("denied"))),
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

const lastPart = (token) => token.split(":").at(-1);

const MOCKS = {
  newResource: ({ type, name, inputs, custom }) => ({
    id: name,
    state: { ...inputs, ...(custom && outputsOf(lastPart(type), inputs)) },
  }),
  call: ({ token, inputs }) => LOOKUPS[lastPart(token)](inputs),
};

/** As Pulumi's engine names a resource: by the types of all its parents but the stack. */
function urnOf(parent, type, name) {
  const parents = parent && !parent.includes("::pulumi:pulumi:Stack::") ? `${parent.split("::")[2]}$` : "";
  return `urn:pulumi:${$app.stage}::${$app.name}::${parents}${type}::${name}`;
}

/** Mocks are not shown a resource's options, so this listens to what the engine would be sent. */
function listenToRegistrations(resources) {
  const monitor = runtime.getMonitor();
  const register = monitor.registerResource.bind(monitor);
  // Pulumi's SDK then works out each former URN itself, with those that children inherit.
  monitor.supportsFeature = (request, callback) =>
    callback(null, { getHassupport: () => !["aliasSpecs", "outputValues"].includes(request.getId()) });
  monitor.newUrn = urnOf;
  monitor.registerResource = (request, callback) => {
    const [type, id] = [request.getType(), request.getName()];
    const inputs = runtime.deserializeProperties(request.getObject());
    if (request.getCustom()) {
      resources.push({
        ...{ kind: lastPart(type), id, inputs, ...outputsOf(lastPart(type), inputs) },
        urn: urnOf(request.getParent(), type, id),
        aliases: request.getAliasurnsList(),
        retained: request.getRetainondelete(),
        imported: request.getImportid(),
      });
    }
    return register(request, callback);
  };
}

export async function record(program) {
  await serveProcedures();
  await runtime.setMocks(MOCKS, $app.name, $app.stage);
  const resources = [];
  listenToRegistrations(resources);

  let error;
  const fail = ({ message }) => {
    error ??= message;
  };
  // As under `sst deploy`, a failure after the program has returned still fails the deploy.
  process.on("unhandledRejection", fail);
  // SST makes resources inside apply(), so the graph is whole only when nothing is left to run.
  process.once("beforeExit", () => writeFileSync(report, JSON.stringify({ resources, builds, error })));
  await runtime.runInPulumiStack(program).catch(fail);
}
