import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { expect, onTestFinished, test, vi } from "vitest";
import { aWorld, configOf } from "../../support/world.ts";

async function aProject() {
  const world = await aWorld({}, { deployed: false });
  const read = (path) => readFileSync(join(world.directory, path));
  /** Each file's bytes, by its path. */
  const contentOf = (folder = ".") =>
    Object.fromEntries(
      readdirSync(join(world.directory, folder), { recursive: true })
        .filter((path) => statSync(join(world.directory, folder, path)).isFile())
        .map((path) => [path, read(join(folder, path)).toString("latin1")]),
    );
  return { world, read, contentOf };
}

test("an export calls nothing, gives the same bytes in any time zone, and replaces an earlier one", async () => {
  const { world, read, contentOf } = await aProject();
  world.sandbox.calls.length = 0;
  expect(await world.json("export terraform --out one")).toMatchObject({ version: 1, out: "one" });
  vi.stubEnv("TZ", "Pacific/Auckland");
  onTestFinished(() => void vi.unstubAllEnvs());
  await world.cli("export terraform --out two");
  expect(contentOf("two")).toEqual(contentOf("one"));
  expect(world.sandbox.calls).toEqual([]);
  expect(
    Object.keys(contentOf("one")).filter((path) => path.endsWith(".tf") && read(`one/${path}`).includes("\uE000")),
  ).toEqual([]);

  // As Git on Windows and Terraform leave the folder.
  world.write("one/main.tf", read("one/main.tf").toString().replaceAll("\n", "\r\n"));
  world.write("one/terraform.tfstate", "{}");
  const changed = configOf({ sweep: { every: "1h" } });
  world.write("lanyard.yaml", changed);
  expect((await world.cli("export terraform --out one")).code).toBe(0);
  expect(Buffer.from(unzipSync(read("one/functions/tick.zip"))["lanyard.yaml"]).toString()).toBe(changed);
  expect(read("one/terraform.tfstate").toString()).toBe("{}");
});

test("the module checks the partition of an organization's regions and of a topic", async () => {
  const { world, read } = await aProject();
  const organization = { id: "o-a1b2c3d4e5", regions: ["us-gov-west-1"] };
  const notify = [{ sns: "arn:aws-cn:sns:cn-north-1:111122223333:notices", on: ["finding"] }];
  for (const [section, partition] of [
    [{ organization }, "aws-us-gov"],
    [{ notify }, "aws-cn"],
  ]) {
    world.write("lanyard.yaml", configOf(section));
    await world.cli(`export terraform --out ${partition}`);
    expect(read(`${partition}/checks.tf`).toString()).toContain(`local.partition == "${partition}"`);
  }
});

test("bad input to an export is named, and nothing is written", async () => {
  const { world, read, contentOf } = await aProject();
  await world.cli("export terraform --out edited");
  world.write("edited/iam.tf", `${read("edited/iam.tf")}# mine\n`);
  mkdirSync(join(world.directory, "mine"));
  world.write("mine/main.tf", "# mine");
  world.write("bad.yaml", "version: 1\nclusterz: []\n");
  const before = contentOf();

  for (const [options, message] of [
    ["--config missing.yaml", "There is no file missing.yaml."],
    ["--config bad.yaml", 'bad.yaml:2: Unknown key "clusterz"'],
    ["--out mine", "mine holds main.tf, which no export wrote"],
    ["--out edited", "edited/iam.tf has been edited since it was exported"],
    ["--out bad.yaml", "bad.yaml is a file, and --out must be a folder."],
    ["--out .", ". holds lanyard.yaml"],
  ]) {
    expect(await world.cli(`export terraform ${options}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
  }
  expect(contentOf()).toEqual(before);
  expect(existsSync(join(world.directory, "modules"))).toBe(false);
});

test.each([
  ["sst", "sst.config.ts", 'new Lanyard("Lanyard", { config: "lanyard.yaml" });'],
  ["terraform", "lanyard.tf", 'source         = "./modules/lanyard"'],
])("init %s keeps a configuration, writes a missing one, and never overwrites %s", async (tool, file, line) => {
  const { world, read } = await aProject();
  expect((await world.json(`init ${tool}`)).written).not.toContain("lanyard.yaml");
  expect([read(file).toString(), read("lanyard.yaml").toString()]).toEqual([expect.stringContaining(line), configOf()]);

  rmSync(join(world.directory, "lanyard.yaml"));
  world.write(file, "mine");
  expect(await world.cli(`init ${tool}`)).toMatchObject({ code: 1, stderr: expect.stringContaining("exists already") });
  expect([read(file).toString(), existsSync(join(world.directory, "lanyard.yaml"))]).toEqual(["mine", false]);

  rmSync(join(world.directory, file));
  expect((await world.json(`init ${tool}`)).written).toContain("lanyard.yaml");
  expect((await world.cli("validate")).code).toBe(0);
});
