import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { EKSClient } from "@aws-sdk/client-eks";
import { EventBridgeClient } from "@aws-sdk/client-eventbridge";
import { IAMClient } from "@aws-sdk/client-iam";
import { SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { AssumeRoleCommand, STSClient, type STSClientConfig } from "@aws-sdk/client-sts";
import type { Config } from "@lanyard/core/config";
import { accountRoleArn, plannerRoleArn } from "@lanyard/deployment";
import type { AwsCredentialIdentity, AwsCredentialIdentityProvider } from "@smithy/types";
import { RateLimiter } from "./rate-limiter.ts";
import { type CallTimeout, type Client, HTTP_TIMEOUTS, refusingWebPages, send } from "./send.ts";

export type ClientSettings = Pick<
  STSClientConfig,
  "credentials" | "profile" | "region" | "requestHandler" | "maxAttempts" | "retryMode" | "signer" | "cacheMiddleware"
> & { endpoint?: string };

export interface AwsOptions {
  /** Overrides for every client. */
  client?: ClientSettings;
  callTimeout?: CallTimeout;
  /** Narrows every role that is assumed in another account. */
  sessionPolicy?: string;
  /** Assumes the read-only planner's role in other accounts, and no role for Kubernetes. */
  asPlanner?: boolean;
  config: Config;
  stage: string;
  account: string;
  region: string;
  partition: string;
  iamRegion: string;
}

/** Stops a lease holder's calls once its time is up. */
export interface Deadline {
  signal: AbortSignal;
  check(): void;
}

type ClientClass<T extends Client> = new (settings: ClientSettings) => T;

const DEFAULTS: ClientSettings = {
  retryMode: "adaptive",
  maxAttempts: 4,
  requestHandler: HTTP_TIMEOUTS,
};

/** SDK clients by account and region, made on first use and rate-limited for each account and service. */
export class Aws {
  readonly #options: AwsOptions;
  readonly #made: Map<unknown, Map<string, unknown>>;
  readonly deadline?: Deadline;

  static connect = (options: AwsOptions) => new Aws(options, new Map());

  private constructor(options: AwsOptions, made: Map<unknown, Map<string, unknown>>, deadline?: Deadline) {
    this.#options = options;
    this.#made = made;
    this.deadline = deadline;
  }

  /** The same clients, refusing and aborting calls once the deadline has passed. */
  until(deadline: Deadline): Aws {
    return new Aws(this.#options, this.#made, deadline);
  }

  get dynamodb(): DynamoDBClient {
    return this.client(DynamoDBClient, this.#options.account, this.#options.region);
  }

  get eventBridge(): EventBridgeClient {
    return this.client(EventBridgeClient, this.#options.account, this.#options.region);
  }

  get secretsManager(): SecretsManagerClient {
    return this.client(SecretsManagerClient, this.#options.account, this.#options.region);
  }

  iam(account: string): IAMClient {
    return this.client(IAMClient, account, this.#options.iamRegion, this.rateLimiter("iam", { account }));
  }

  eks({ account, region }: { account: string; region: string }): EKSClient {
    return this.client(EKSClient, account, region, this.rateLimiter("eks", { account, region }));
  }

  rateLimiter(service: "iam" | "eks", { account, region }: { account: string; region?: string }): RateLimiter {
    const limit = this.#options.config.limits.callsPerSecond[service];
    return this.#once(RateLimiter, `${service} ${account} ${region}`, () => new RateLimiter(limit));
  }

  /** With `role`, as that role, assumed from the account's own credentials. */
  sts(account: string, region: string, role?: string): STSClient {
    if (!role || this.#options.asPlanner) return this.client(STSClient, account, region);
    const credentials = this.#assuming(role, () => this.#raw(STSClient, account, region));
    return this.#once(STSClient, `${account} ${region} ${role}`, () =>
      refusingWebPages(new STSClient(this.#settings(region, credentials))),
    );
  }

  client<T extends Client>(Service: ClientClass<T>, account: string, region: string, rateLimiter?: RateLimiter): T {
    return this.#limited(this.#raw(Service, account, region), rateLimiter);
  }

  /** As a role that is assumed from Lanyard's own account. */
  clientAs<T extends Client>(Service: ClientClass<T>, role: string, region: string): T {
    const credentials = this.#assuming(role, () => this.#raw(STSClient, this.#options.account, this.#options.region));
    return this.#limited(
      this.#once(Service, `${role} ${region}`, () => new Service(this.#settings(region, credentials))),
    );
  }

  #limited<T extends Client>(client: T, rateLimiter?: RateLimiter): T {
    const { deadline } = this;
    const { callTimeout } = this.#options;
    // Inheriting from the client keeps the SDK's paginators, which check its class, working.
    return Object.assign(Object.create(client), {
      async send(command: object) {
        if (rateLimiter) await rateLimiter.wait();
        deadline?.check();
        return send(client, command, deadline?.signal, callTimeout);
      },
    });
  }

  #raw<T extends Client>(Service: ClientClass<T>, account: string, region: string): T {
    return this.#once(Service, `${account} ${region}`, () =>
      refusingWebPages(new Service(this.#settings(region, this.#credentialsIn(account)))),
    );
  }

  #settings(region: string, credentials?: AwsCredentialIdentityProvider): ClientSettings {
    return { ...DEFAULTS, ...this.#options.client, region, ...(credentials && { credentials }) };
  }

  #credentialsIn(account: string): AwsCredentialIdentityProvider | undefined {
    const { account: home, region, sessionPolicy } = this.#options;
    if (account === home) return undefined;
    const role = (this.#options.asPlanner ? plannerRoleArn : accountRoleArn)(this.#options, account);
    return this.#assuming(role, () => this.#raw(STSClient, home, region), sessionPolicy);
  }

  /** The SDK keeps what a provider returns until it nears expiry. */
  #assuming(role: string, sts: () => STSClient, policy?: string): AwsCredentialIdentityProvider {
    return async (): Promise<AwsCredentialIdentity> => {
      const command = new AssumeRoleCommand({ RoleArn: role, RoleSessionName: "lanyard", Policy: policy });
      const {
        AccessKeyId = "",
        SecretAccessKey = "",
        SessionToken,
        Expiration,
      } = (await sts().send(command)).Credentials ?? {};
      return {
        accessKeyId: AccessKeyId,
        secretAccessKey: SecretAccessKey,
        sessionToken: SessionToken,
        expiration: Expiration,
      };
    };
  }

  #once<T>(family: unknown, key: string, make: () => T): T {
    const members = this.#made.get(family) ?? new Map<string, unknown>();
    this.#made.set(family, members);
    if (!members.has(key)) members.set(key, make());
    return members.get(key) as T;
  }
}
