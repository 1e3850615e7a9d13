/** What the steps and the assumptions of one selftest share. */

import { principalKeyOfArn } from "@lanyard/core";
import type { Status } from "@lanyard/core/requests";
import { type ClusterContext, mergeRecords, type Runtime, readJobRecords } from "@lanyard/engine";
import { type Connection, pollUntil } from "../connection.ts";
import type { Request } from "./request.ts";
import { createRole, type RoleSettings, type TestRole } from "./roles.ts";

/** A check's cause of failure, and what to do about it. */
export class Failure extends Error {
  readonly fix: string;

  constructor(message: string, fix: string) {
    super(message);
    this.fix = fix;
  }
}

/** The check does not apply here, for this reason. */
export class Skipped extends Error {}

export interface Check {
  name: string;
  /** Checks that must have passed for this one to mean anything. */
  after?: string[];
  /** Says what it saw, or throws. With `since`, its time runs from then. */
  run(run: Run): Promise<string | { message: string; since: number }>;
}

export interface Run extends Pick<RoleSettings, "trust" | "boundary"> {
  connection: Connection;
  runtime: Runtime;
  context: ClusterContext;
  request: Request;
  tagKey: string;
  roles: {
    /** Is tagged once it exists, and loses its access by expiry. */
    expiring: TestRole;
    /** Is made with its tag, and loses its access with the tag. */
    untagged: TestRole;
    /** Asks Lanyard for nothing. Assumptions are tried on it. */
    spare: TestRole;
    /** Under Identity Center's path, where IAM should refuse to make it. */
    reserved: TestRole;
  };
  /** What must be removed afterwards. */
  made: Set<TestRole>;
  /** What earlier checks saw, for later ones. */
  seen: { createdBy?: string; taggedBy?: string; token?: string };
  /** How long each check that has passed took. */
  passed: Map<string, number>;
  startedAt: number;
  timeout: number;
  signal: AbortSignal;
  progress(waited: number): void;
}

export const keyOf = ({ arn }: TestRole): string => principalKeyOfArn(arn) ?? "";

/** A call that fails may still have made the role, so it is noted first. */
export async function makeRole({ runtime, made, trust, boundary }: Run, role: TestRole, tags?: RoleSettings["tags"]) {
  made.add(role);
  await createRole(runtime, role, { trust, boundary, tags }).catch((error) => {
    const isRefusal = error.$metadata?.httpStatusCode < 500 && error.$metadata.attempts === 1;
    if (isRefusal) made.delete(role);
    throw error;
  });
}

/** Lanyard's answer to a role's request. */
export async function statusOf({ runtime, context }: Run, role: TestRole): Promise<Status | undefined> {
  return mergeRecords([await readJobRecords(runtime, context.cluster.arn, keyOf(role))]).statuses[0];
}

/** False if the time ran out first. Throws once the run is interrupted. */
export const waitUntil = (run: Run, isDone: () => Promise<boolean>, timeout = run.timeout): Promise<boolean> =>
  pollUntil(run.connection, { timeout, progress: run.progress }, () => {
    run.signal.throwIfAborted();
    return isDone();
  });
