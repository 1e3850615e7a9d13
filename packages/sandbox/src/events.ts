/** EventBridge's buses, and the events that AWS puts on the default ones. */

import { randomUUID } from "node:crypto";
import type {
  PutEventsRequest,
  PutPermissionRequest,
  PutRuleRequest,
  PutTargetsRequest,
} from "@aws-sdk/client-eventbridge";
import type { Clock } from "./clock.ts";
import { allows, statementsIn } from "./iam/policy.ts";
import type { Organization } from "./organizations/organization.ts";
import { type AwsError, arnIn, type Call, lazily, listOf, partitionOf, refuse, type Service } from "./service.ts";
import type { Queues } from "./sqs.ts";

export interface BusEvent {
  version: "0";
  id: string;
  source: string;
  "detail-type": string;
  account: string;
  region: string;
  time: string;
  resources: string[];
  detail: Record<string, unknown>;
}

type Surroundings = { clock: Clock; queues: Queues; organization?: Organization };

type Place = { account: string; region: string };

/** With no name, the default bus. */
type BusAddress = Place & { name?: string };

interface Bus {
  rules: Map<string, { pattern: object; targets: Map<string, string> }>;
  /** Which other accounts may send to it. */
  policy?: string;
}

const POLICY_LIMIT = 10_240;

/** The part of the pattern language that is served: values, `prefix`, `exists` and `anything-but`. */
export function matchesEvent(pattern: object, event: unknown): boolean {
  return Object.entries(pattern).every(([key, wanted]: [string, unknown]) => {
    const value = (event as Record<string, unknown> | null | undefined)?.[key];
    if (!Array.isArray(wanted)) return matchesEvent(wanted as object, value);
    return wanted.some((test) => {
      if (typeof test !== "object" || test === null) return listOf(value).includes(test);
      if ("exists" in test) return (value !== undefined) === test.exists;
      if ("prefix" in test) return listOf(value).some((one) => String(one).startsWith(test.prefix));
      if ("anything-but" in test) return value !== undefined && !listOf(test["anything-but"]).includes(value);
      return refuse("InvalidEventPatternException", `The sandbox does not serve ${JSON.stringify(test)}.`);
    });
  });
}

const IAM_REGIONS: Record<string, string> = { aws: "us-east-1", "aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1" };

function camelCased(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(camelCased);
  if (typeof value !== "object" || value === null || value instanceof Date) return value;
  const shown = Object.entries(value).filter(([key]) => key !== "Password" && key !== "SecretAccessKey");
  return Object.fromEntries(
    shown.map(([key, inner]) => [key.replace(/^./, (first) => first.toLowerCase()), camelCased(inner)]),
  );
}

/** CloudTrail names the cluster `name`, and leaves ARNs that were in the URL encoded. */
function eksParameters({ action, input: { clusterName, ...input } }: Call) {
  const inUrl = [
    "resourceArn",
    ...(action === "CreateAccessEntry" ? [] : ["principalArn"]),
    ...(action.startsWith("Dis") ? ["policyArn"] : []),
  ];
  const encoded = inUrl.flatMap((key) => (input[key] ? [[key, encodeURIComponent(String(input[key]))]] : []));
  return { name: clusterName, ...input, ...Object.fromEntries(encoded) };
}

export class Buses {
  /** What applications have put on any bus. */
  readonly published: BusEvent[] = [];
  /** Decides what becomes of each of AWS's events: it may lose, repeat or hold them. */
  tamper: (event: BusEvent) => BusEvent[] = (event) => [event];
  /** An error code for each entry that PutEvents should refuse within a successful answer. */
  refuseEntry: () => string | undefined = () => undefined;
  /** Without a trail there are no events for API calls. */
  trailLogging = true;
  readonly #buses = lazily(() => new Map<string, Bus>());
  readonly #cloud: Surroundings;

  constructor(cloud: Surroundings) {
    this.#cloud = cloud;
  }

  bus({ account, region, name = "default" }: BusAddress): Bus {
    const buses = this.#buses({ account, region });
    const bus = buses.get(name) ?? { rules: new Map() };
    buses.set(name, bus);
    return bus;
  }

  #accepts(to: BusAddress, sender: string): boolean {
    if (to.account === sender) return true;
    const { policy } = this.bus(to);
    return allows(policy ? statementsIn(policy) : [], {
      action: "events:PutEvents",
      resource: arnIn(to, "events", `event-bus/${to.name}`),
      principal: ["AWS", [sender, `arn:${partitionOf(to.region)}:iam::${sender}:root`]],
      context: { "aws:PrincipalAccount": sender, "aws:PrincipalOrgID": this.#cloud.organization?.idFor(sender) },
    });
  }

  eventAt(
    { account, region }: Place,
    source: string,
    type: string,
    resources: string[],
    detail: BusEvent["detail"],
  ): BusEvent {
    const time = new Date(this.#cloud.clock.now()).toISOString();
    return { version: "0", id: randomUUID(), source, "detail-type": type, account, region, time, resources, detail };
  }

  emit(...parts: Parameters<Buses["eventAt"]>): void {
    for (const event of this.tamper(this.eventAt(...parts))) this.deliver(event);
  }

  /** A forwarded event is not forwarded again. */
  deliver(event: BusEvent, at: BusAddress = event, forwarded = false): void {
    const matching = [...this.bus(at).rules.values()].filter(({ pattern }) => matchesEvent(pattern, event));
    for (const arn of matching.flatMap(({ targets }) => [...targets.values()])) {
      const [, , service, region = "", account = "", resource = ""] = arn.split(":");
      if (service === "sqs") this.#cloud.queues.at(arn)?.send(JSON.stringify(event));
      const to = { account, region, name: resource.replace("event-bus/", "") };
      if (service === "events" && !forwarded && this.#accepts(to, at.account)) this.deliver(event, to, true);
    }
  }

  /** Failed calls are logged too. */
  logCall(call: Call, result: unknown, error?: AwsError): void {
    const { service, action, account, caller, write } = call;
    if (!write || !this.trailLogging || (service !== "iam" && service !== "eks")) return;
    const region = service === "iam" ? (IAM_REGIONS[partitionOf(call.region)] ?? "") : call.region;
    const [request, response] =
      service === "iam" ? [camelCased(call.input), camelCased(result)] : [eksParameters(call), result];
    this.emit({ account, region }, `aws.${service}`, "AWS API Call via CloudTrail", [], {
      eventSource: `${service}.amazonaws.com`,
      eventName: action,
      awsRegion: region,
      userIdentity: { arn: caller.arn, accountId: caller.account },
      requestParameters: request,
      responseElements: response ?? null,
      ...(error && { errorCode: error.name, errorMessage: error.message }),
    });
  }
}

export function eventsService({ buses }: { buses: Buses }): Service {
  const rule = (call: Call, name = "") =>
    buses.bus(call).rules.get(name) ?? refuse("ResourceNotFoundException", `Rule ${name} does not exist.`);
  const describe = (call: Call, Name: string) => ({
    Name,
    Arn: arnIn(call, "events", `rule/${Name}`),
    State: "ENABLED",
    EventPattern: JSON.stringify(rule(call, Name).pattern),
  });
  return {
    protocol: "json",
    permissions(call) {
      const sources = (call.input as Partial<PutEventsRequest>).Entries?.map(({ Source = "" }) => Source);
      return [
        {
          action: `events:${call.action}`,
          resource: arnIn(call, "events", "event-bus/default"),
          context: { "events:source": sources },
        },
      ];
    },
    operations: {
      PutRule({ Name = "", EventPattern = "{}" }: PutRuleRequest, call: Call) {
        const { rules } = buses.bus(call);
        rules.set(Name, { pattern: JSON.parse(EventPattern), targets: rules.get(Name)?.targets ?? new Map() });
        return { RuleArn: describe(call, Name).Arn };
      },
      PutTargets({ Rule, Targets = [] }: PutTargetsRequest, call: Call) {
        for (const { Id = "", Arn = "" } of Targets) rule(call, Rule).targets.set(Id, Arn);
        return { FailedEntryCount: 0, FailedEntries: [] };
      },
      DeleteRule: ({ Name = "" }: PutRuleRequest, call: Call) => void buses.bus(call).rules.delete(Name),
      DescribeRule: ({ Name = "" }: PutRuleRequest, call: Call) => describe(call, Name),
      ListRules: ({ NamePrefix = "" }: { NamePrefix?: string }, call: Call) => ({
        Rules: [...buses.bus(call).rules.keys()]
          .filter((name) => name.startsWith(NamePrefix))
          .map((name) => describe(call, name)),
      }),
      PutPermission({ EventBusName: name = "default", ...request }: PutPermissionRequest, call: Call) {
        const bus = buses.bus({ ...call, name });
        const { StatementId: Sid, Action, Principal: AWS } = request;
        const others = bus.policy ? statementsIn(bus.policy).filter((statement) => statement.Sid !== Sid) : [];
        const Resource = arnIn(call, "events", `event-bus/${name}`);
        const added = { Sid, Effect: "Allow", Principal: { AWS }, Action, Resource };
        const policy = request.Policy ?? JSON.stringify({ Statement: [...others, added] });
        if (policy.length > POLICY_LIMIT) refuse("PolicyLengthExceededException", "The policy is over 10 KB.");
        bus.policy = policy;
      },

      PutEvents({ Entries = [] }: PutEventsRequest, call: Call) {
        if (Entries.length === 0 || Entries.length > 10)
          refuse("ValidationException", "PutEvents takes 1 to 10 entries.");
        if (JSON.stringify(Entries).length > 1_000_000)
          refuse("ValidationException", "The total size of the entries is over the limit.");
        const results = Entries.map(({ Source = "", DetailType = "", Resources = [], Detail = "{}" }) => {
          const ErrorCode = Source.startsWith("aws.") ? "NotAuthorizedForSourceException" : buses.refuseEntry();
          if (ErrorCode) return { ErrorCode };
          const event = buses.eventAt(call, Source, DetailType, Resources, JSON.parse(Detail));
          buses.published.push(event);
          buses.deliver(event);
          return { EventId: event.id };
        });
        return { Entries: results, FailedEntryCount: results.filter((result) => result.ErrorCode).length };
      },
    },
  };
}

export const trailService = ({ buses }: { buses: Buses }): Service => ({
  protocol: "json",
  operations: {
    DescribeTrails: (_input: object, call: Call) => ({
      trailList: [
        {
          Name: "sandbox",
          TrailARN: arnIn(call, "cloudtrail", "trail/sandbox"),
          IsMultiRegionTrail: true,
          IncludeGlobalServiceEvents: true,
        },
      ],
    }),
    GetTrailStatus: () => ({ IsLogging: buses.trailLogging }),
  },
});
