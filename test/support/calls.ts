/** Ways of counting the sandbox's calls. */

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const pages = (items, size) => Math.max(1, Math.ceil(items / size));

/** The calls that draw on rate limits which the rest of the account shares. */
export const outside = (calls) => calls.filter(({ service }) => ["iam", "eks", "kubernetes"].includes(service));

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

/** True of the query with which a lease's holder looks for due jobs. */
export const isLookForJobs = ({ input }) => input.ExpressionAttributeValues?.[":job"] !== undefined;

/** The fewest reads that can show drift: two for each entry, one for each association, and the pages that list them. */
export function sweepFloor({ sandbox }) {
  const clusters = [...sandbox.clusters(sandbox).values()];
  const inCluster = ({ entries, associations }) =>
    2 * entries.size + associations.size + pages(entries.size, 100) + pages(associations.size, 100);
  return (
    pages(sandbox.iam().state.all("role").length, 1000) + pages(clusters.length, 100) + sum(clusters.map(inCluster))
  );
}

/** True of the call that records a request of this role as granted. */
export const recordsGrant = ({ action, input }, role) =>
  action === "PutItem" &&
  input.Item.sk.S.startsWith("status#") &&
  input.Item.subject.S.endsWith(`/${role}`) &&
  JSON.parse(input.Item.data.S).state === "granted";
