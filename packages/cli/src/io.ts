import type { Connection, ConnectOptions } from "@lanyard/operations/connect";
import type { defineCommands } from "./definitions/all.ts";
import type { Output, Streams } from "./output.ts";

/** Everything that a command takes from the process. */
export interface Io extends Streams {
  /** Where relative paths begin. */
  cwd: string;
  now(): number;
  wait(duration: number): Promise<unknown>;
  /** Absent where there is no terminal. */
  ask?(question: string): Promise<string>;
  /** From then on, Ctrl-C calls the listener and no longer ends the process. */
  onInterrupt?(listener: () => void): void;
  /** Overrides for every AWS client. */
  client?: ConnectOptions["client"];
  deferExit?: ConnectOptions["deferExit"];
}

export interface ConnectWith
  extends Partial<Pick<ConnectOptions, "stage" | "region" | "profile" | "table" | "asPlanner">> {
  config?: string;
  /** Whether ./lanyard.yaml stands in for --config. Otherwise the deployed configuration does. */
  needsFile?: boolean;
  /** The most that the person wants to wait, if they said. */
  longestWait?: number;
}

export interface Context<Options, Args> {
  io: Io;
  out: Output;
  options: Options;
  args: Args;
  /** Connects as the common options say. */
  connect(overrides?: ConnectWith): Promise<Connection>;
}

type Defined = ReturnType<typeof defineCommands>;

/** What a command is run with. The types of its options and arguments come from its definition. */
export type Call<K extends keyof Defined> = Context<ReturnType<Defined[K]["opts"]>, Defined[K]["processedArgs"]>;

export const EXIT = { fine: 0, error: 1, changes: 2 } as const;
