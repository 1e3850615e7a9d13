/**
 * Neither IAM nor EKS has a conditional tag write, so two commands on one tag can undo each other. Each therefore reads
 * just before it writes, and reads back once the other's write would have landed. A lock would not do: IAM's reads lag
 * behind it, and whoever may tag need not be able to write to the table.
 */

import { SECOND, type Tags, UserError } from "@lanyard/core";
import type { Connection } from "./connection.ts";
import { applyTags, type TagChanges, type TagEdit, type Taggable } from "./retag.ts";

const READ_BACK_AFTER = 2 * SECOND;
const ROUNDS = 8;

export interface EditedTags {
  retagged: TagChanges[];
  /** Makes the edit again if it was undone. Throws if it will not stay. */
  readBack(wait: Connection["wait"]): Promise<void>;
}

export async function editTags(holder: Taggable, edit: TagEdit): Promise<EditedTags> {
  let basis = await holder.read();
  const retagged = await applyTags(holder, edit(basis));

  async function readBack(wait: Connection["wait"]) {
    if (retagged.length === 0) return;
    for (let round = 0; round < ROUNDS; round++) {
      await wait(READ_BACK_AFTER);
      const tags: Tags = await holder.read();
      const left = Object.entries(edit(tags)).filter(([key, value]) => tags[key] !== value);
      if (left.length === 0) return;
      // Tags that are as they were before the write may be a stale read, and writing from one could undo someone else.
      if (left.every(([key]) => tags[key] === basis[key])) continue;
      basis = tags;
      await applyTags(holder, Object.fromEntries(left));
    }
    throw new UserError(
      `The tags of ${holder.arn} do not show the change. Either someone has undone it, or AWS is slow. Run this again.`,
    );
  }
  return { retagged, readBack };
}
