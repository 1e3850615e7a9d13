import { pending } from "@lanyard/core";
import { describeNeed, type TrustNeed } from "@lanyard/core/documents";
import { isLive, type TrustRequest } from "@lanyard/core/plan";
import { Blocked } from "../errors.ts";
import { ABSENT, eachStep, type Kind } from "../pass/kind.ts";
import type { Pass } from "../pass/pass.ts";
import { type FiledNeed, needKey, scopeOfRole, TRUST, trustRecordOf } from "../state/needs.ts";

export const trustKey = (subject: string, { kind, namespace, serviceAccount }: TrustNeed): string =>
  `${subject} ${kind} ${namespace}/${serviceAccount}`;

const subjectIn = (key: string) => key.slice(0, key.indexOf(" "));

/** A cluster's side of a trust statement. It files the need, and the role's scope, as the only writer, does the rest. */
export function trustKind(pass: Pass): Kind<TrustRequest> {
  const { runtime, scope } = pass;
  const keyOf = (key: string) => needKey(runtime, subjectIn(key), scope, key);
  const stillServed = async (key: string, { need }: TrustRequest) =>
    (await trustRecordOf(runtime, subjectIn(key)))?.needs.includes(describeNeed(need));

  return {
    name: "trust",
    noun: "trust statement",
    delegated: true,

    async read(key, { desired, claim }) {
      const filed = await runtime.table.get<FiledNeed>(keyOf(key));
      if (filed) {
        const { mark, ...spec } = filed.data;
        return { state: "present", spec, mark };
      }
      const lingers = !desired && claim && isLive(claim) && (await stillServed(key, claim.spec));
      return lingers ? { state: "present", spec: claim.spec, mark: pass.markFor("trust", key) } : ABSENT;
    },

    write: eachStep(async (step) => {
      const subject = subjectIn(step.key);
      const revokes = step.action === "delete";
      pass.wake({ scope: scopeOfRole(runtime, subject), name: TRUST, revokes, actor: pass.actorFor(subject) });
      if (!revokes) return pass.put({ ...keyOf(step.key), subject, data: { ...step.desired.spec, mark: step.mark } });
      await pass.remove(keyOf(step.key));
      if (await stillServed(step.key, step.observed.spec)) {
        throw new Blocked(pending("AwaitingTrust", "The trust statement is being removed."));
      }
    }),

    unmark: (key) => pass.remove(keyOf(key)),
  };
}
