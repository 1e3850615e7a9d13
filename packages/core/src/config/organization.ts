/** The `organization` section: the accounts to enrol, by where they are in AWS Organizations. */

import * as z from "zod";
import type { Principal } from "../model.ts";
import { principalKeyOf, principalKeyOfArn } from "../principal-key.ts";
import { accountId, list, lowerCase, matching, mistyped, optionalRegions, parsed, roleArn, section } from "./fields.ts";
import type { Config, Organization } from "./types.ts";

const distinct = (ids: string[]) => [...new Set(ids)].sort();

const unit = matching(
  /^(ou-[a-z\d]{4,32}-[a-z\d]{8,32}|r-[a-z\d]{4,32})$/,
  "the id of a unit or of the root, such as ou-ab12-11112222",
  lowerCase,
);

// An empty list is refused, so that commenting out the last unit does not enrol the whole organization.
const units = list(unit)
  .refine((found) => found.length > 0, "It must name a unit. Leave it out for the whole organization.")
  .transform(distinct);

const ROLE = /^(?:arn:[a-z-]+:iam::(?:\*|\{account\}):)?(?:role)?(\/(?:[\w+=,.@-]+\/)*)([\w+=,.@-]{1,64})$/;

const role = parsed((typed) => {
  const [, path = "/", name] = ROLE.exec(typed) ?? ROLE.exec(`/${typed}`) ?? [];
  return name
    ? { path, name }
    : mistyped(`"${typed}" is not a role in every account. Leave the account out, as in role/platform/lanyard.`);
});

export const organizationSchema = section({
  id: matching(/^o-[a-z\d]{10,32}$/, "an organization's id, such as o-a1b2c3d4e5", lowerCase),
  units: z
    .preprocess((value) => value, units)
    .optional()
    .describe("With the units below them. Default: the whole organization."),
  except: list(accountId).transform(distinct).describe("Accounts to leave out."),
  listRole: roleArn.optional().describe("A role that may list the organization, where Lanyard's own account may not."),
  role: role.optional().describe("The role to assume in each account. Default: lanyard-<stage>-account."),
  regions: optionalRegions.describe("Default: the file's regions."),
}) satisfies z.ZodType<Organization>;

/** Whether the file has Lanyard assume this role, to work in an account or to list the organization. */
export function isAssumedByLanyard(
  { accounts, organization }: Config,
  principal: Pick<Principal, "type" | "account" | "name">,
): boolean {
  const arns = [...accounts.map(({ role }) => role), organization?.listRole];
  return (
    arns.some((arn) => arn && principalKeyOfArn(arn) === principalKeyOf(principal)) ||
    (principal.type === "role" && principal.name.toLowerCase() === organization?.role?.name.toLowerCase())
  );
}
