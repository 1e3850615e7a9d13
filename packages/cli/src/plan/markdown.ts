/** A plan as a comment on a pull request. Whatever came from a file, a tag or AWS is written as code. */

import { REMEDIES } from "@lanyard/core";
import type { Plan } from "@lanyard/operations/plan";
import { describeChange, printChanges } from "../diff.ts";
import { Output } from "../output.ts";
import { shortName, showWord } from "../present.ts";
import { type AccessChange, accessChangesIn, isAccessKind } from "./access.ts";
import { code, cutTo, renderSections, type Section, sizeOf } from "./sections.ts";
import { summarizePlan } from "./summary.ts";

/** GitHub takes 65,536 characters, which bytes never undercount. The rest is for a pipeline's own words. */
const LONGEST_COMMENT = 65_000;
const ROOM_FOR_DIFF = 300;

const codeList = (texts: string[]) => texts.map(code).join(", ");
const ifObserved = (enforced: boolean) => (enforced ? "" : " (observe mode: not applied)");

function listSections(out: Output, { changes, held, refusals, findings, unknown }: Plan): Section[] {
  const name = (arn: string) => code(shortName(out, arn));
  const lineOf = ({ principal, cluster, enforced }: AccessChange, what: string, rest = "") =>
    `- ${name(principal)} ${what} on ${name(cluster)}${rest}${ifObserved(enforced)}`;
  const gainOf = (change: AccessChange) => lineOf(change, `gains ${codeList(change.gains)}`);
  const lossOf = (change: AccessChange) =>
    lineOf(
      change,
      `loses ${codeList(change.loses)}`,
      change.keeps.length > 0 ? `, and keeps ${codeList(change.keeps)}` : "",
    );

  const access = accessChangesIn(changes).sort((a, b) => Number(b.enforced) - Number(a.enforced));
  const others = (isDelete: boolean) =>
    changes
      .filter(({ kind, action }) => !isAccessKind(kind) && (action === "delete") === isDelete)
      .map(
        (one) => `- ${one.action} ${code(describeChange(out, one))} in ${name(one.scope)}${ifObserved(one.enforced)}`,
      );
  const request = (status: Plan["held"][number]) =>
    `${name(status.principal)} ${code(showWord(status))} on ${name(status.cluster)}`;
  return [
    { title: "Gains cluster-admin", lines: access.filter(({ gainsAdmin }) => gainsAdmin).map(gainOf) },
    { title: "Loses access", lines: access.filter(({ loses }) => loses.length > 0).map(lossOf) },
    { title: "Loses access after `lanyard approve`", lines: held.map((status) => `- ${request(status)}`) },
    { title: "Other removals", lines: others(true) },
    { title: "Gains access", lines: access.filter((one) => one.gains.length > 0 && !one.gainsAdmin).map(gainOf) },
    { title: "Other changes", lines: others(false) },
    { title: "Could not be read", lines: unknown.map(({ scope, message }) => `- ${name(scope)}: ${code(message)}`) },
    {
      title: "Would not be granted",
      lines: refusals.map((one) => `- ${request(one)}: ${one.state} (${one.reason}). ${code(one.message)}`),
    },
    {
      title: "Findings",
      lines: findings.map(
        ({ scope, reason, message }) => `- ${name(scope)}: ${reason}. ${code(message)} ${code(REMEDIES[reason])}`,
      ),
    },
  ];
}

/** As the terminal shows it. No line of that begins with a backtick, so none can close the block. */
function renderDiff({ account, region }: Output, { changes }: Plan, room: number): string[] {
  if (changes.length === 0) return [];
  const lines: string[] = [];
  // GitHub colours a line by its first character.
  const stream = { write: (line: string) => lines.push(line.trimEnd().replace(/^( +)([+-])/, "$2$1")) };
  printChanges(Object.assign(new Output({ stdout: stream, stderr: stream }), { account, region }), changes);
  const [open, close] = [
    ["", "<details><summary>Every change</summary>", "", "```diff"],
    ["```", "", "</details>"],
  ];
  const more = (count: number) => `${count} more lines are not shown. Run lanyard plan to see them.`;
  return [...open, ...cutTo(lines.slice(0, -1), room - sizeOf([...open, ...close]), more), ...close];
}

export function renderPlan(out: Output, plan: Plan, stage: string, warning?: string): string[] {
  const warnings = [
    warning && code(warning),
    plan.unknown.length > 0 && "This plan is incomplete: see what could not be read.",
    plan.held.length > 0 && "More access ends than `maxRemovals` allows, so that will wait for approval.",
  ];
  const top = [
    `## Lanyard: ${code(stage)}`,
    "",
    `**${summarizePlan(plan)}**`,
    ...warnings.flatMap((text) => (text ? ["", "> [!WARNING]", `> ${text}`] : [])),
  ];
  const lists = renderSections(listSections(out, plan), LONGEST_COMMENT - ROOM_FOR_DIFF - sizeOf(top));
  return [...top, ...lists, ...renderDiff(out, plan, LONGEST_COMMENT - sizeOf([...top, ...lists]))];
}
