import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { shell } from "../src/shell.ts";

test("a suggested command gives each value to its program as it is, and quotes only what needs it", () => {
  const values = ["team=web api", "it's", '"', "$HOME", "`echo x`", "a;b", "*", "~", "#", "{a,b}", "a\nb", "\\", ""];
  const script = values.map((value) => shell`printf '%s\\0' ${value}`).join("\n");
  expect(execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\0")).toEqual([...values, ""]);
  expect(shell`lanyard grant ${"role/a+b@c"} ${"env=prod"} pod:${"web/api"}`).toBe(
    "lanyard grant role/a+b@c env=prod pod:web/api",
  );
});
