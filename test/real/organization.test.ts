import { EKS } from "@aws-sdk/client-eks";
import { IAM } from "@aws-sdk/client-iam";
import { Organizations } from "@aws-sdk/client-organizations";
import { STS } from "@aws-sdk/client-sts";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { HOME, MEMBER, THIRD } from "../support/accounts.ts";
import { ORGANIZATION, UNIT } from "../support/organization.ts";
import { lintTemplate } from "../support/real/cfn-lint.ts";
import { startMoto } from "../support/real/moto.ts";
import { startTofu } from "../support/real/tofu.ts";
import { aWorld } from "../support/world.ts";

const EVERY_KEY = {
  accounts: [{ id: MEMBER }],
  organization: {
    ...ORGANIZATION,
    except: [THIRD],
    listRole: "arn:aws:iam::012345678901:role/audit/lanyard-list",
    role: "platform/eks",
    regions: ["eu-west-1"],
  },
};

describe.each([
  ["every key", EVERY_KEY, { units: [UNIT], excluded: [HOME, MEMBER, THIRD], regions: ["us-east-1", "eu-west-1"] }],
  [
    "only an id",
    { organization: { id: ORGANIZATION.id } },
    { units: [{ Ref: "RootId" }], excluded: [HOME], regions: ["us-east-1"] },
  ],
])("the StackSet of a file with %s", (_, file, { units, excluded, regions }) => {
  test("passes cfn-lint, as does the template in it", async () => {
    const { stdout } = await (await aWorld(file, { deployed: false })).cli("init organization");
    const { TemplateBody, AutoDeployment, StackInstancesGroup } = parse(stdout).Resources.StackSet.Properties;
    expect([lintTemplate(stdout), lintTemplate(TemplateBody, regions)]).toEqual([[], []]);
    expect(AutoDeployment).toEqual({ Enabled: true, RetainStacksOnAccountRemoval: true });
    const DeploymentTargets = { OrganizationalUnitIds: units, AccountFilterType: "DIFFERENCE", Accounts: excluded };
    expect(StackInstancesGroup).toEqual([{ DeploymentTargets, Regions: regions }]);
    const { RoleName, Path = "/" } = parse(TemplateBody).Resources.AccountRole.Properties;
    expect(Path + RoleName).toBe(`/${file.organization.role ?? "lanyard-production-account"}`);
  });

  test("is planned by OpenTofu with the same template", async () => {
    const world = await aWorld(file, { deployed: false });
    world.write("main.tf", (await world.cli("init organization --format terraform")).stdout);
    if (!file.organization.units) world.write("terraform.tfvars", 'root_id = "r-ab12"\n');
    const tofu = await startTofu(world);
    await tofu("plan", "-out=plan");
    const { resources } = JSON.parse(await tofu("show", "-json", "plan")).planned_values.root_module;
    const [instances, stackSet] = resources.map(({ values }) => values);
    const { TemplateBody } = parse((await world.cli("init organization")).stdout).Resources.StackSet.Properties;
    expect(stackSet).toMatchObject({
      template_body: TemplateBody,
      auto_deployment: [{ enabled: true, retain_stacks_on_account_removal: true }],
    });
    expect(instances.deployment_targets[0].accounts).toEqual(excluded);
  });
});

test("against moto, sync finds an account below the unit, works in it, and sees it close", async () => {
  const moto = await startMoto({ manyAccounts: true });
  onTestFinished(() => moto.stop());
  const organizations = new Organizations(moto.client);
  const { Id: id } = (await organizations.createOrganization({ FeatureSet: "ALL" })).Organization;
  const [{ Id: root }] = (await organizations.listRoots()).Roots;
  const addUnit = async (ParentId, Name) =>
    (await organizations.createOrganizationalUnit({ ParentId, Name })).OrganizationalUnit.Id;
  const addAccount = async (AccountName) =>
    (await organizations.createAccount({ AccountName, Email: `${AccountName}@example.com` })).CreateAccountStatus
      .AccountId;
  const unit = await addUnit(root, "workloads");
  const [AccountId] = [await addAccount("inside"), await addAccount("outside")];
  await organizations.moveAccount({
    AccountId,
    SourceParentId: root,
    DestinationParentId: await addUnit(unit, "prod"),
  });

  const RoleArn = `arn:aws:iam::${AccountId}:role/OrganizationAccountAccessRole`;
  const { Credentials } = await new STS(moto.client).assumeRole({ RoleArn, RoleSessionName: "test" });
  const { AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey, SessionToken: sessionToken } = Credentials;
  const inMember = { ...moto.client, credentials: { accessKeyId, secretAccessKey, sessionToken } };
  await new EKS(inMember).createCluster({ name: "prod", roleArn: RoleArn, resourcesVpcConfig: {} });

  const clusters = [{ match: { name: "*" }, mode: "enforce", oidc: true, kubernetesApi: false }];
  const world = await aWorld({ clusters, organization: { id, units: [unit] } }, { deployed: false });
  async function lanyard(command) {
    const { stdout, stderr } = await world.cli(`${command} --json`, { client: moto.client, now: Date.now });
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  }
  await lanyard("sync --create-table");
  expect(await lanyard("status")).toMatchObject({
    accounts: [{ id: AccountId, state: "enrolled" }],
    clusters: [{ account: AccountId, name: "prod" }],
  });
  expect((await new IAM(inMember).listOpenIDConnectProviders()).OpenIDConnectProviderList).toHaveLength(1);

  await organizations.closeAccount({ AccountId });
  expect((await lanyard("sync")).findings).toContainEqual(expect.objectContaining({ reason: "AccountSuspended" }));
});
