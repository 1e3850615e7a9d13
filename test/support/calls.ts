/** Ways of counting the sandbox's calls. */

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const pages = (items, size) => Math.max(1, Math.ceil(items / size));

/** The calls that draw on rate limits which the rest of the account shares. */
export const sharingRateLimits = (calls) =>
  calls.filter(({ service }) => ["iam", "eks", "kubernetes"].includes(service));

export const writes = (calls) => calls.filter(({ write }) => write);

/** In items, so that a batch hides nothing. */
export const tableWrites = (calls) =>
  sum(
    writes(calls)
      .filter(({ service }) => service === "dynamodb")
      .map(({ input }) => (input.RequestItems ? Object.values(input.RequestItems).flat().length : 1)),
  );

export const awsAuthWrites = (calls) =>
  writes(calls).filter(({ service, input }) => service === "kubernetes" && input.name === "aws-auth").length;

/** The fewest reads that can show drift: two for each entry, one for each association, and the pages that list them. */
export function sweepFloor({ sandbox }) {
  const clusters = [...sandbox.clusters(sandbox).values()];
  const inCluster = ({ entries, associations }) =>
    2 * entries.size + associations.size + pages(entries.size, 100) + pages(associations.size, 100);
  return (
    pages(sandbox.iam().state.all("role").length, 1000) + pages(clusters.length, 100) + sum(clusters.map(inCluster))
  );
}

/** True of calls to the services in which Lanyard makes things. */
export const isOutside = ({ service }) => ["iam", "eks", "kubernetes", "secretsmanager"].includes(service);
