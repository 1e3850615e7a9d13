import { AwsError } from "@lanyard/sandbox";
import { expect, test } from "vitest";
import { declaring, enforcing, keysIn, namesIn, secretsOf, storedIn } from "../../support/declared.ts";
import { findingsOf } from "../../support/status.ts";
import { backUpTable } from "../../support/table.ts";
import { byLanyard, MINUTE, SECOND } from "../../support/world.ts";

const ROBOT = { users: { robot: { accessKey: true } } };
const SecretId = "lanyard/production/robot/accesskey";
const COPIED = { kubernetesSecret: { clusters: { name: "prod" }, namespace: "ci" } };

/** The user's only key, which must be the stored one. */
async function deliveredKey(world) {
  const stored = await storedIn(secretsOf(world), "robot/accesskey");
  expect(await keysIn(world.iam, "robot")).toEqual([stored.id]);
  return stored;
}

function copyIn(world, cluster, name) {
  const { data } = world.cluster(cluster).objects.get("secrets", "ci", name) ?? {};
  return data && Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
}

test("a crash between making a key and storing it leaves no live key that nobody holds", async () => {
  const world = await declaring({});
  let crashed = false;
  const revive = world.sandbox.intercept(async (call, proceed) => {
    if (crashed && byLanyard(call)) throw new AwsError("InternalFailure", "The function is dead.", 500);
    crashed ||= call.action === "CreateAccessKey";
    return proceed();
  });
  await world.deploy(enforcing(ROBOT));
  revive();
  const orphans = await keysIn(world.iam, "robot");
  expect(orphans).toHaveLength(1);
  await expect(storedIn(secretsOf(world), "robot/accesskey")).rejects.toThrow("can't find");

  await world.advance(7 * MINUTE);
  expect(orphans).not.toContain((await deliveredKey(world)).id);
  expect(await findingsOf(world)).toEqual([]);
});

test("a key that cannot be stored is deleted at once, and a lost answer or a slow IAM leaves one key", async () => {
  const world = await declaring({});
  const mend = world.sandbox.fail("PutSecretValue");
  await world.deploy(enforcing(ROBOT));
  expect(await keysIn(world.iam, "robot")).toEqual([]);
  expect(await findingsOf(world)).toEqual(["CallFailed robot/accesskey"]);

  mend();
  world.sandbox.iam().lag = 10 * SECOND;
  world.sandbox.fail("CreateAccessKey", { times: 1, after: true });
  await world.advance(3 * MINUTE);
  await deliveredKey(world);
  expect(await findingsOf(world)).toEqual([]);
});

test("a key that was deactivated, or whose secret was lost, is replaced", async () => {
  const world = await declaring(ROBOT);
  const secrets = secretsOf(world);
  const ids = [(await deliveredKey(world)).id];
  for (const mishap of [
    () => world.iam.updateAccessKey({ UserName: "robot", AccessKeyId: ids[0], Status: "Inactive" }),
    () => secrets.deleteSecret({ SecretId, ForceDeleteWithoutRecovery: true }),
    () => secrets.putSecretValue({ SecretId, SecretString: "not JSON" }),
  ]) {
    await mishap();
    await world.sweep();
    ids.push((await deliveredKey(world)).id);
  }
  expect(new Set(ids).size).toBe(4);

  await secrets.deleteSecret({ SecretId });
  await world.sweep();
  expect((await deliveredKey(world)).id).toBe(ids[3]);
});

test("credentials are copied to the matching clusters, follow a new key, and are written nowhere else", async () => {
  const world = await declaring({});
  for (const name of ["prod", "dev"]) await world.createCluster(name, { namespaces: ["ci"] });
  const loginProfile = { kubernetesSecret: { ...COPIED.kubernetesSecret, name: "console" } };
  const iam = { users: { robot: { accessKey: COPIED, loginProfile } } };
  await world.deploy(enforcing(iam));
  await world.settle();
  const [first, login] = [await deliveredKey(world), await storedIn(secretsOf(world), "robot/login")];
  expect([copyIn(world, "prod", "robot-accesskey"), copyIn(world, "prod", "console")]).toEqual([first, login]);
  expect(copyIn(world, "dev", "robot-accesskey")).toBeUndefined();

  await world.iam.deleteAccessKey({ UserName: "robot", AccessKeyId: first.id });
  await world.settle();
  const second = await deliveredKey(world);
  expect(copyIn(world, "prod", "robot-accesskey")).toEqual(second);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);

  const told = JSON.stringify([world.printed, world.events(), await backUpTable(world), await world.status()]);
  for (const secret of [first.secret, second.secret, login.password]) {
    expect([secret, btoa(secret)].filter((form) => told.includes(form))).toEqual([]);
  }

  const observing = { iam: { mode: "observe", users: { robot: {} } } };
  expect(await world.writesDuring(() => world.deploy(observing))).toEqual([]);
  await world.deploy(enforcing({ users: { robot: {} } }));
  expect([copyIn(world, "prod", "robot-accesskey"), copyIn(world, "prod", "console")]).toEqual([undefined, undefined]);
  expect(await keysIn(world.iam, "robot")).toEqual([]);
  await expect(world.iam.getLoginProfile({ UserName: "robot" })).rejects.toThrow("cannot be found");
  expect((await secretsOf(world).listSecrets({})).SecretList).toEqual([]);
});

test("someone else's key, secret or Kubernetes Secret is a conflict, and is not touched or copied", async () => {
  const world = await declaring({ users: { ada: {} } });
  const { AccessKey } = await world.iam.createAccessKey({ UserName: "ada" });
  await world.createCluster("prod", { namespaces: ["ci"] });
  await secretsOf(world).createSecret({ Name: SecretId, SecretString: '{"id":"theirs"}' });
  const theirs = { metadata: { namespace: "ci", name: "robot-login" }, data: { password: btoa("theirs") } };
  world.cluster("prod").objects.put("secrets", theirs);

  await world.deploy(
    enforcing({ users: { ada: { accessKey: true }, robot: { accessKey: COPIED, loginProfile: COPIED } } }),
  );
  await world.settle();
  expect(await findingsOf(world)).toEqual([
    "NotOwned ada/accesskey",
    "NotOwned ci/robot-accesskey",
    "NotOwned ci/robot-login",
    "NotOwned robot/accesskey",
  ]);
  expect([await keysIn(world.iam, "ada"), await keysIn(world.iam, "robot")]).toEqual([[AccessKey.AccessKeyId], []]);
  expect(copyIn(world, "prod", "robot-accesskey")).toBeUndefined();

  await world.deploy(enforcing({}));
  expect(await namesIn(world.iam)).toEqual([]);
  expect(await storedIn(secretsOf(world), "robot/accesskey")).toEqual({ id: "theirs" });
  expect(copyIn(world, "prod", "robot-login")).toEqual({ password: "theirs" });
});
