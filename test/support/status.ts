/** Parts of what `lanyard status` says. */

export const reasonsIn = (findings) => findings.map(({ reason }) => reason).sort();

export const reasonsFound = async (world) => reasonsIn(await world.findings());

/** Each finding as `<reason> <resource>`, sorted. */
export const findingsOf = async (world) =>
  (await world.findings()).map(({ reason, resource }) => `${reason} ${resource}`).sort();

export const messageFor = async (world, reason) =>
  (await world.status()).requests.find((request) => request.reason === reason)?.message;

export async function requestOf(world, role) {
  const { requests } = await world.status();
  return requests.find(({ principal }) => principal.endsWith(`/${role}`));
}
