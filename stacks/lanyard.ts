/** `eks-lanyard/sst`. Its declarations ship alone, so what it exports may name only its own types and SST's globals. */

import { findOnDefaultBus, keepOnDefaultBus } from "./default-bus.ts";
import { createEvents, createForwarding } from "./events.ts";
import { createFunctions } from "./functions.ts";
import { createPolicies } from "./iam.ts";
import { createMonitoring } from "./monitoring.ts";
import { placeUnder } from "./placement.ts";
import { prepareDeployment } from "./prepare.ts";
import { createQueues } from "./queues.ts";
import { createTable } from "./table.ts";

export interface LanyardArgs {
  /**
   * The configuration, from the folder of `sst.config.ts`. It is bundled with the functions.
   * @default "lanyard.yaml"
   */
  config?: string;
  /**
   * Use the table `lanyard-<stage>` as it is, because something else manages it. Otherwise the stack makes the table,
   * or takes over one that exists.
   * @default false
   */
  existingTable?: boolean;
  /**
   * Take over the resources that version 0.1.0 made at the top of this app, in place of making them again.
   * @default true in an app named `lanyard`, as that version's was
   */
  upgrade?: boolean;
  /**
   * Accounts whose template is still that of version 0.1.0, which sends events to the default bus. Set it to `[]`
   * when every template has been deployed again.
   * @default with `upgrade`, those that that version's statements on the default bus still admit
   */
  keepOnDefaultBus?: string[];
  /**
   * Deploy a file even if Lanyard could then not remove access that it has made, as when an account has been closed.
   * @default false
   */
  allowStranded?: boolean;
}

async function createDeployment(parent: $util.ComponentResource, name: string, args: LanyardArgs) {
  const { config = "lanyard.yaml", existingTable = false, upgrade = $app.name === "lanyard" } = args;
  const { target, deployment, configText, tableExists } = await prepareDeployment(parent, config, args);
  const mayHaveOldAccounts = upgrade && tableExists;
  const onDefaultBus = args.keepOnDefaultBus ?? (mayHaveOldAccounts ? await findOnDefaultBus(parent, target) : []);
  const place = placeUnder(parent, name, upgrade);

  const table = existingTable ? undefined : createTable(place, deployment.table, tableExists);
  const queues = createQueues(place, deployment);
  const policies = createPolicies(place, deployment);
  const functions = createFunctions(place, deployment, { configText, table, queues, policies });
  createEvents(place, deployment, queues);
  createForwarding(place, deployment.forwarding, target);
  keepOnDefaultBus(place, target, onDefaultBus);
  const dashboard = createMonitoring(place, deployment);
  return {
    account: target.account,
    region: target.region,
    table: table?.name ?? deployment.table,
    dashboard: dashboard.dashboardName,
    role: functions.get("reconcile")?.nodes.role.arn ?? "",
  };
}

/**
 * Everything that Lanyard needs in its own account. An app has at most one, and its stage is Lanyard's.
 *
 * @example
 * ```ts
 * const { Lanyard } = await import("eks-lanyard/sst");
 * new Lanyard("Lanyard", { config: "lanyard.yaml" });
 * ```
 */
export class Lanyard extends $util.ComponentResource {
  /** The id of the account that Lanyard runs in. */
  readonly account: $util.Output<string>;
  readonly region: $util.Output<string>;
  /** The table's name. */
  readonly table: $util.Output<string>;
  /** The CloudWatch dashboard's name. */
  readonly dashboard: $util.Output<string>;
  /** The ARN of the role that changes access and calls Kubernetes. */
  readonly role: $util.Output<string>;

  constructor(name: string, args: LanyardArgs = {}, options?: $util.ComponentResourceOptions) {
    super("lanyard:index:Lanyard", name, {}, options);
    const made = $util.output(createDeployment(this, name, args));
    this.account = made.account;
    this.region = made.region;
    this.table = made.table;
    this.dashboard = made.dashboard;
    this.role = made.role;
    this.registerOutputs(made);
  }
}
