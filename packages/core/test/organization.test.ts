import { expect, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";

const load = (fields) => loadConfig(`version: 1\norganization: { id: o-a1b2c3d4e5, ${fields} }`);

test("ids are read as people type them", () => {
  const typed = "units: [' OU-AB12-11112222', r-ab12, ou-ab12-11112222], except: [0123-4567-8901, 012345678901]";
  expect(load(typed).config.organization).toEqual({
    id: "o-a1b2c3d4e5",
    units: ["ou-ab12-11112222", "r-ab12"],
    except: ["012345678901"],
  });
});

test.each([
  ["eks", "/", "eks"],
  ["roleplay", "/", "roleplay"],
  ["role/eks", "/", "eks"],
  ["platform/eks", "/platform/", "eks"],
  ["arn:aws:iam::*:role/platform/eks", "/platform/", "eks"],
  ["arn:aws:iam::{account}:role/eks", "/", "eks"],
])("the role %s", (typed, path, name) => {
  expect(load(`role: "${typed}"`).config.organization.role).toEqual({ path, name });
});

test.each([
  ["units: []", "Leave it out for the whole organization"],
  ["units: ", "Leave it out for the whole organization"],
  ["units: [Production]", "is not the id of a unit"],
  ["role: 'arn:aws:iam::111122223333:role/eks'", "Leave the account out"],
  ["role: 'eks-*'", "is not a role in every account"],
  ["listRole: lanyard-list", "is not the ARN of a role"],
])("%s is refused", (fields, message) => {
  expect(() => load(fields)).toThrow(message);
});

test("an empty section is no section", () => {
  expect(loadConfig("version: 1\norganization:").digest).toBe(loadConfig("version: 1").digest);
});
