import type { AllowRule } from "../config/types.ts";
import { denied, type Verdict } from "../reasons.ts";
import { formatSource, type RequestedGrant } from "../requests/grant.ts";
import { formatDuration, formatTime } from "../time.ts";

/** One stretch of time-limited access, however many tags it took. */
export interface Window {
  start: number;
  end: number;
  renewals: number;
  maxDuration: number;
  /** How long after its end a new request still continues it. */
  lingers: number;
}

/** What `maxDuration` must remember about one principal on one cluster. */
export interface TimeLimitRecord {
  /** When each tag was first seen with its present `until=`. */
  seen: Record<string, number>;
  /** By limit rather than by tag, so that removing or relabelling a tag starts nothing afresh. */
  windows: Record<string, Window>;
}

type LimitedRule = AllowRule & { maxDuration: number };

const isLimited = (rule: AllowRule): rule is LimitedRule => rule.maxDuration !== undefined;
const windowKey = ({ maxDuration, cooldown }: LimitedRule) => `${maxDuration}/${cooldown ?? 0}`;

/** Holds one principal's requests to the time limits of the rules that allow them. */
export class TimeLimits {
  readonly memory: TimeLimitRecord;
  readonly renewed = new Set<Window>();
  /** When a cooldown that refused something ends. */
  reopensAt?: number;
  readonly #seenBefore: Record<string, number>;
  readonly #now: number;

  constructor(before: TimeLimitRecord | undefined, now: number) {
    const recent = Object.entries(before?.windows ?? {}).filter(([, { end, lingers }]) => now < end + lingers);
    this.memory = { seen: {}, windows: Object.fromEntries(recent) };
    this.#seenBefore = before?.seen ?? {};
    this.#now = now;
  }

  /** Answers with the refusal, if there is one. */
  admit({ source, until }: RequestedGrant, rules: AllowRule[]): Verdict | undefined {
    if (!rules.every(isLimited)) return undefined;
    const longest = Math.max(...rules.map((rule) => rule.maxDuration));
    const limit = formatDuration(longest);
    if (until === undefined)
      return denied("UntilRequired", `The rule allows this for at most ${limit}, and no end is given.`);

    const tag = `${formatSource(source)} ${until}`;
    const seen = this.#seenBefore[tag] ?? this.#now;
    this.memory.seen[tag] = seen;
    const longEnough = rules.filter((rule) => until - seen <= rule.maxDuration);
    if (longEnough.length === 0) {
      const latest = formatTime(seen + longest);
      return denied(
        "TooLong",
        `The rule allows at most ${limit} from when the tag was first seen, so until ${latest}.`,
      );
    }

    const open = longEnough.find((rule) => this.#opensAt(rule, until) <= this.#now);
    if (open) return this.#extend(open, until);
    const opens = Math.min(...longEnough.map((rule) => this.#opensAt(rule, until)));
    this.reopensAt = Math.min(opens, this.reopensAt ?? opens);
    return denied(
      "Cooldown",
      `This would hold the access for more than ${limit}. It can start again at ${formatTime(opens)}.`,
    );
  }

  #opensAt(rule: LimitedRule, until: number): number {
    const window = this.memory.windows[windowKey(rule)];
    return window && rule.cooldown && until > window.start + rule.maxDuration ? window.end + rule.cooldown : 0;
  }

  #extend(rule: LimitedRule, end: number): undefined {
    const key = windowKey(rule);
    const window = this.memory.windows[key];
    if (!window) {
      // Without a cooldown, coming back within one more maxDuration still counts as a renewal.
      const { maxDuration, cooldown: lingers = maxDuration } = rule;
      this.memory.windows[key] = { start: this.#now, end, renewals: 0, maxDuration, lingers };
    } else if (end > window.end && window.start === this.#now) {
      this.memory.windows[key] = { ...window, end };
    } else if (end > window.end) {
      const longer = { ...window, end, renewals: window.renewals + 1 };
      this.memory.windows[key] = longer;
      this.renewed.add(longer);
    }
  }
}
