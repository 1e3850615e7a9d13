/** Where there is no deployment to make the boundaries of pods' roles, `sync` makes them. */

import {
  CreatePolicyCommand,
  CreatePolicyVersionCommand,
  DeletePolicyVersionCommand,
  GetPolicyVersionCommand,
  type IAMClient,
  ListPolicyVersionsCommand,
} from "@aws-sdk/client-iam";
import { podRoleSections } from "@lanyard/core/config";
import { decodePolicy, samePolicy } from "@lanyard/core/documents";
import { describeBoundaries, type ManagedPolicy } from "@lanyard/deployment";
import { boundaryStage, inParallel, type Runtime, unlessMissing } from "@lanyard/engine";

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

/** In Lanyard's own account. Any other has them from the template that enrolled it. */
export async function putBoundaries(runtime: Runtime): Promise<void> {
  const { config, partition, account, aws } = runtime;
  if (podRoleSections(config).length === 0) return;
  const stage = await boundaryStage(runtime, account);
  if (stage === runtime.stage) return;
  await inParallel(describeBoundaries({ ...runtime, stage }, account), (policy) =>
    putPolicy(aws.iam(account), `arn:${partition}:iam::${account}:policy${policy.path}${policy.name}`, policy),
  );
}
