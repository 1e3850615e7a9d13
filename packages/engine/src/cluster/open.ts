import { digest, sameData } from "@lanyard/core";
import { matchedTagKeys, type PinChange, pinTags } from "@lanyard/core/policy";
import { type ClusterFacts, describeCluster, isReady } from "../aws/eks.ts";
import { isApproved } from "../pass/approval.ts";
import { commitAhead } from "../pass/commit.ts";
import type { Pass } from "../pass/pass.ts";
import { type ClusterRecord, clusterKey } from "../state/fleet.ts";
import { CLUSTER, Site } from "./site.ts";
import { clearRemains, REMAINS, tearDown } from "./teardown.ts";

/** The subject of findings about pinned tags. */
const PINS = "pins";

export interface Opened {
  site: Site;
  /** As the table has it. */
  stored?: ClusterRecord;
}

export async function saveRecord({ site, stored }: Opened, changes: Partial<ClusterRecord> = {}): Promise<void> {
  site.record = { ...site.record, ...changes };
  if (sameData(stored, site.record)) return;
  await commitAhead(site.pass);
  await site.pass.put({ ...clusterKey(site.cluster.arn), data: site.record });
}

async function standingChanges(pass: Pass, { born, arn }: ClusterFacts, changes: PinChange[]): Promise<PinChange[]> {
  pass.cover(PINS);
  const standing: PinChange[] = [];
  for (const change of changes) {
    const { key, pinned, live } = change;
    const approval = digest("pin", born, change);
    if (await isApproved(pass, approval)) continue;
    const message = `The tag ${key} was "${pinned}" and is now ${live === undefined ? "gone" : `"${live}"`}. The old value still decides.`;
    pass.find(PINS, `${arn} ${key}`, { reason: "PinnedTagChanged", message, approval });
    standing.push(change);
  }
  return standing;
}

async function siteOf(pass: Pass, facts: ClusterFacts, stored: ClusterRecord | undefined): Promise<Site> {
  const keys = matchedTagKeys(pass.runtime.config);
  const { changes } = pinTags(facts.tags, stored?.pins ?? {}, keys);
  const mayHaveFindings = changes.length > 0 || stored?.pinsDiffer;
  const standing = mayHaveFindings ? await standingChanges(pass, facts, changes) : [];
  const { pins } = pinTags(facts.tags, Object.fromEntries(standing.map(({ key, pinned }) => [key, pinned])), keys);

  const { arn, account, region, name, born, status, authMode, issuer } = facts;
  const tags = { ...facts.tags, ...pins };
  const site = new Site(
    pass,
    { ...facts, tags },
    {
      ...{ nodes: [], holding: false, seenAt: pass.now, mode: "unmanaged", backend: "entries" },
      ...stored,
      ...{ arn, account, region, name, born, status, authMode, issuer, tags, pins },
      pinsDiffer: standing.length > 0,
      ready: isReady(facts),
    },
  );
  site.record = { ...site.record, mode: site.settings?.mode ?? "unmanaged", backend: site.backend };
  return site;
}

/**
 * Reads the cluster, and clears away an earlier one of its name. There is a site only if it can be worked on;
 * otherwise `wait` says whether the jobs in hand should come back.
 */
export async function openSite(pass: Pass): Promise<Opened | { wait: boolean }> {
  const [facts, item] = await Promise.all([
    describeCluster(pass.aws, pass.scope),
    pass.runtime.table.get<ClusterRecord>(clusterKey(pass.scope)),
  ]);
  if (pass.isFor(REMAINS)) await clearRemains(pass);
  const outlived = item && item.data.born !== facts?.born;
  if (outlived && !(await tearDown(pass, item.data, { remade: facts !== undefined }))) return { wait: true };
  pass.ended = !facts;
  if (!facts) return { wait: false };
  // Nothing that was recorded of the earlier cluster counts, even in a plan that could not clear it.
  if (outlived && pass.dry) pass.preload([]);

  const stored = outlived ? undefined : item?.data;
  const opened = { site: await siteOf(pass, facts, stored), stored };
  if (isReady(facts)) return opened;

  await saveRecord(opened);
  if (facts.status === "FAILED") {
    pass.cover(CLUSTER);
    pass.find(CLUSTER, facts.arn, {
      reason: "ClusterFailed",
      message: "The cluster's status is FAILED, so nothing is made for it.",
    });
  } else {
    pass.retry(CLUSTER, "settling");
  }
  return { wait: stored?.fingerprint !== undefined };
}
