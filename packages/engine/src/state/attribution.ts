/** Who wrote each tag, when an event said so. It is kept apart from the request, whose cluster may not exist yet. */

import type { Tags } from "@lanyard/core";
import type { Source } from "@lanyard/core/requests";
import { inParallel, memoized } from "../async.ts";
import type { Runtime } from "../runtime.ts";
import { ttlAt } from "./table.ts";

interface Attribution {
  value: string;
  actor: string;
}

/** `holder` is a subject or a cluster's ARN. */
const keyOf = (holder: string, tagKey: string) => ({ pk: `asked#${holder}`, sk: tagKey.toLowerCase() });

export async function attribute(runtime: Runtime, holder: string, tags: Tags, actor: string, at: number) {
  const ttl = ttlAt(runtime.now() + runtime.config.history.keep);
  await inParallel(Object.entries(tags), ([key, value]) =>
    runtime.table.put({ ...keyOf(holder, key), data: { value, actor }, fence: at, ttl }),
  );
}

export async function forgetAttribution({ table }: Runtime, holder: string, tagKeys: string[], at: number) {
  await inParallel(tagKeys, (key) => table.delete(keyOf(holder, key), at));
}

/** Reads each tag's record once. It names someone only if the tag still says what that person wrote. */
export function askersIn({ table }: Runtime, cluster: string) {
  const read = memoized((key) => table.get<Attribution>(JSON.parse(key)));
  return async (subject: string, { source, text }: { source: Source; text?: string }) => {
    if (text === undefined) return undefined;
    const item = await read(JSON.stringify(keyOf(source.type === "tag" ? subject : cluster, source.key)));
    return item?.data.value === text ? item.data.actor : undefined;
  };
}
