import type { LevelWord } from "../model.ts";
import type { Reason } from "../reasons.ts";

/** Someone whom STS has confirmed: an IAM user, or one sign-in to a permission set. */
export interface Person {
  /** The IAM user's name, or the user name in Identity Center. */
  name: string;
  /** The ARN of the user, or of the permission set's role. */
  principal: string;
  principalId: string;
  /** An IAM user's groups. */
  groups: string[];
}

/** What was asked for. It never changes. */
export interface ElevationTerms {
  id: string;
  person: Person;
  /** The cluster's ARN. */
  cluster: string;
  clusterCreatedAt: number;
  access: LevelWord[];
  duration: number;
  /** As the person typed it. */
  reason: string;
  requestedAt: number;
}

/** What people have said, as the function `elevate` records it. */
export interface ElevationRequest extends ElevationTerms {
  /** `shown` is the digest of the terms that were approved. A denial has none. */
  answer?: { by: Person; shown?: string };
  endedBy?: string;
}

export type ElevationState = "pending" | "granted" | "denied" | "ended" | "expired";

/** What has come of a request, as `reconcile` records it. */
export interface Elevation extends ElevationTerms {
  state: ElevationState;
  /** Why it is in that state. */
  cause: Reason;
  message: string;
  /** Absent until it is approved, and under `approvers: none`. */
  approver?: Person;
  deniedBy?: string;
  endedBy?: string;
  /** Set when Lanyard begins to grant it. */
  until?: number;
  /** Who the person is to Kubernetes. */
  username?: string;
  groups?: string[];
  /** For one that was granted and is over: what keeps Lanyard from removing its binding. */
  stillBound?: string;
  /** For an admin: the uids of the bindings that gave the person access before. Kept until the two are compared. */
  boundBefore?: string[];
  /** The keys of bindings that came to give the person access meanwhile, and still do. */
  leftBehind?: string[];
}

export const isOpen = ({ state }: Pick<Elevation, "state">): boolean => state === "pending" || state === "granted";
