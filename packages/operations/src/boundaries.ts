/** Where there is no deployment to make the boundaries of pods' roles, `sync` makes them. */

import {
  CreatePolicyCommand,
  CreatePolicyVersionCommand,
  DeletePolicyVersionCommand,
  GetPolicyCommand,
  GetPolicyVersionCommand,
  type IAMClient,
  ListPolicyVersionsCommand,
} from "@aws-sdk/client-iam";
import { decodePolicy, samePolicy } from "@lanyard/core/documents";
import { describeBoundaries, type ManagedPolicy } from "@lanyard/deployment";
import { inParallel, isDeployed, type Runtime, unlessMissing } from "@lanyard/engine";

async function putPolicy(iam: IAMClient, PolicyArn: string, { name, path, document }: ManagedPolicy) {
  const PolicyDocument = JSON.stringify(document);
  const { Versions } = (await unlessMissing(iam.send(new ListPolicyVersionsCommand({ PolicyArn })))) ?? {};
  if (!Versions)
    return void (await iam.send(new CreatePolicyCommand({ PolicyName: name, Path: path, PolicyDocument })));

  const { VersionId } = Versions.find(({ IsDefaultVersion }) => IsDefaultVersion) ?? {};
  const { PolicyVersion } = await iam.send(new GetPolicyVersionCommand({ PolicyArn, VersionId }));
  if (samePolicy(decodePolicy(PolicyVersion?.Document ?? ""), document)) return;
  // IAM keeps five versions at most.
  for (const old of Versions.filter(({ IsDefaultVersion }) => !IsDefaultVersion)) {
    await iam.send(new DeletePolicyVersionCommand({ PolicyArn, VersionId: old.VersionId }));
  }
  await iam.send(new CreatePolicyVersionCommand({ PolicyArn, PolicyDocument, SetAsDefault: true }));
}

/**
 * In Lanyard's own account: any other has them from the template that enrolled it. Gives what it named them after, if
 * it made them. That is not the stage alone, so that a later deployment can make its own beside them.
 */
export async function putBoundaries(runtime: Runtime): Promise<string | undefined> {
  const { partition, account, aws } = runtime;
  const arnOf = ({ path, name }: ManagedPolicy) => `arn:${partition}:iam::${account}:policy${path}${name}`;
  const [first] = describeBoundaries(runtime, account);
  if (!first || (await isDeployed(runtime))) return undefined;
  // After the table is lost, only IAM shows that there is a deployment.
  if (await unlessMissing(aws.iam(account).send(new GetPolicyCommand({ PolicyArn: arnOf(first) })))) return undefined;
  const stage = `${runtime.stage}-sync`;
  await inParallel(describeBoundaries({ ...runtime, stage }, account), (policy) =>
    putPolicy(aws.iam(account), arnOf(policy), policy),
  );
  return stage;
}
