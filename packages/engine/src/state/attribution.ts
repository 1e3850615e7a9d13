/** Who wrote each tag, when an event said so. It is kept apart from the request, whose cluster may not exist yet. */

import type { Tags } from "@lanyard/core";
import type { Source } from "@lanyard/core/requests";
import { inParallel, memoized } from "../async.ts";
import { type Store, ttlAt } from "./table.ts";

interface TagWriter {
  value: string;
  actor: string;
}

/** `holder` is a principal's key or a cluster's ARN. */
const keyOf = (holder: string, tagKey: string) => ({ pk: `asked#${holder}`, sk: tagKey.toLowerCase() });

export async function saveTagWriter(store: Store, holder: string, tags: Tags, actor: string, at: number) {
  const ttl = ttlAt(store.now() + store.config.history.keep);
  await inParallel(Object.entries(tags), ([key, value]) =>
    store.table.put({ ...keyOf(holder, key), data: { value, actor }, fence: at, ttl }),
  );
}

export async function forgetTagWriters({ table }: Store, holder: string, tagKeys: string[], at: number) {
  await inParallel(tagKeys, (key) => table.delete(keyOf(holder, key), at));
}

/** Reads each tag's record once. It names someone only if the tag still says what that person wrote. */
export function tagWritersOn({ table }: Store, cluster: string) {
  const read = memoized((key) => table.get<TagWriter>(JSON.parse(key)));
  return async (principalKey: string, { source, text }: { source: Source; text?: string }) => {
    if (text === undefined) return undefined;
    const item = await read(JSON.stringify(keyOf(source.type === "tag" ? principalKey : cluster, source.key)));
    return item?.data.value === text ? item.data.actor : undefined;
  };
}
