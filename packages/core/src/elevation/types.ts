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

/** What people have said, as the function `elevate` records it. Only its `answer` and `endedBy` are ever added. */
export interface ElevationRequest {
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
  answer?: { approved: boolean; by: Person; at: number };
  endedBy?: string;
}

export type ElevationState = "pending" | "granted" | "denied" | "ended" | "expired";

/** A request, and what has come of it. */
export interface Elevation extends Omit<ElevationRequest, "answer"> {
  state: ElevationState;
  /** Why it is in that state. */
  cause: Reason;
  message: string;
  /** Absent until it is approved, and under `approvers: none`. */
  approver?: Person;
  deniedBy?: string;
  /** Set when Lanyard begins to grant it. */
  until?: number;
  /** The Kubernetes username that is bound. */
  username?: string;
}

export const isOpen = ({ state }: Pick<Elevation, "state">): boolean => state === "pending" || state === "granted";
