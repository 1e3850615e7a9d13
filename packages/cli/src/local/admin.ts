import { EKS } from "@aws-sdk/client-eks";
import { IAM } from "@aws-sdk/client-iam";
import type { Tags } from "@lanyard/core";
import { policyOf } from "@lanyard/core/documents";
import { tagList } from "@lanyard/engine";
import type { Sandbox, Who } from "@lanyard/sandbox";

type AuthMode = "API" | "API_AND_CONFIG_MAP" | "CONFIG_MAP";

/** What people do in one of the sandbox's accounts and regions, through the real SDK clients. */
export class Admin {
  readonly iam: IAM;
  readonly eks: EKS;
  readonly account: string;
  readonly region: string;
  readonly sandbox: Sandbox;

  constructor(sandbox: Sandbox, who: Who & { region?: string } = {}) {
    this.sandbox = sandbox;
    this.account = who.account ?? sandbox.account;
    this.region = who.region ?? sandbox.region;
    const settings = { ...sandbox.clientConfig(who), maxAttempts: 1 };
    this.iam = new IAM(settings);
    this.eks = new EKS(settings);
  }

  /** `name` may begin with a path, as `teams/payments/api`. */
  roleArn(name: string): string {
    return `arn:${this.sandbox.partition}:iam::${this.account}:role/${name}`;
  }

  clusterArn(name: string): string {
    return `arn:${this.sandbox.partition}:eks:${this.region}:${this.account}:cluster/${name}`;
  }

  /** By default the role trusts its own account. */
  async createRole(name: string, tags: Tags = {}, trust?: object): Promise<string> {
    const root = `arn:${this.sandbox.partition}:iam::${this.account}:root`;
    await this.iam.createRole({
      RoleName: name.replace(/.*\//, ""),
      Path: `/${name.replace(/[^/]*$/, "")}`,
      AssumeRolePolicyDocument: JSON.stringify(
        trust ?? policyOf([{ Effect: "Allow", Principal: { AWS: root }, Action: "sts:AssumeRole" }]),
      ),
      Tags: tagList(tags),
    });
    return this.roleArn(name);
  }

  async tagRole(RoleName: string, tags: Tags): Promise<void> {
    await this.iam.tagRole({ RoleName, Tags: tagList(tags) });
  }

  async untagRole(RoleName: string, ...TagKeys: string[]): Promise<void> {
    await this.iam.untagRole({ RoleName, TagKeys });
  }

  /** Returns at once, as EKS does, with the cluster still `CREATING`. */
  async startCluster(name: string, authenticationMode: AuthMode = "API", tags: Tags = {}): Promise<void> {
    const accessConfig = { authenticationMode };
    await this.eks.createCluster({ name, tags, accessConfig, roleArn: this.roleArn("eks"), resourcesVpcConfig: {} });
  }

  cluster(name: string) {
    return this.sandbox.cluster(name, this);
  }

  /** The level that the cluster's own authenticator and authorizer would give a role now. */
  levelOf(cluster: string, role: string, namespace?: string): string | undefined {
    return this.sandbox.levelOf(this.cluster(cluster), { account: this.account, role }, namespace);
  }

  /** The role that a new pod would get. */
  roleOfPod(cluster: string, workload: string): string | undefined {
    const [namespace = "", serviceAccount = ""] = workload.split("/");
    return this.sandbox.roleOfPod(this.cluster(cluster), namespace, serviceAccount);
  }

  async trustOf(RoleName: string): Promise<{ Statement: object[] }> {
    const { Role } = await this.iam.getRole({ RoleName });
    return JSON.parse(decodeURIComponent(Role?.AssumeRolePolicyDocument ?? ""));
  }

  async entriesOf(clusterName: string): Promise<string[]> {
    return (await this.eks.listAccessEntries({ clusterName })).accessEntries ?? [];
  }

  async providers(): Promise<string[]> {
    const { OpenIDConnectProviderList = [] } = await this.iam.listOpenIDConnectProviders();
    return OpenIDConnectProviderList.map(({ Arn = "" }) => Arn);
  }

  addNamespaces(cluster: string, ...names: string[]): void {
    for (const name of names) this.cluster(cluster).objects.put("namespaces", { metadata: { name } });
  }

  awsAuth(cluster: string): Record<string, string> {
    return (this.cluster(cluster).objects.get("configmaps", "kube-system", "aws-auth")?.data ?? {}) as Tags;
  }

  /** Replaces these keys of aws-auth, as `kubectl edit` would. */
  editAwsAuth(cluster: string, data: Record<string, string>): void {
    const { objects } = this.cluster(cluster);
    const { metadata = { name: "aws-auth", namespace: "kube-system" } } =
      objects.get("configmaps", "kube-system", "aws-auth") ?? {};
    objects.put("configmaps", { metadata, data: { ...this.awsAuth(cluster), ...data } });
  }
}
