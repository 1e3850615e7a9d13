import { REPOSITORY } from "../resource-types.ts";
import { actions } from "../statements.ts";
import type { Preset } from "../types.ts";

export const imageBuilder: Preset = {
  name: "image-builder",
  description: "A build job: pulls and pushes images in ECR",
  sources: [{ document: "AWS managed policy AmazonEC2ContainerRegistryPowerUser", version: "v3" }],
  note: "List the repositories of base images too, under pullFrom.",
  inputs: {
    repositories: { type: "list", of: REPOSITORY, required: true, description: "the repositories that it pushes to" },
    pullFrom: { type: "list", of: REPOSITORY, description: "other repositories that it pulls from" },
  },
  statements: [
    { actions: ["ecr:GetAuthorizationToken"], resources: ["*"] },
    {
      actions: actions(
        "ecr",
        "BatchCheckLayerAvailability",
        "BatchGetImage",
        "DescribeImages",
        "DescribeImageScanFindings",
        "DescribeRepositories",
        "GetDownloadUrlForLayer",
        "ListImages",
        "ListTagsForResource",
      ),
      resources: ["<repositories>", "<pullFrom>"],
    },
    {
      actions: actions("ecr", "CompleteLayerUpload", "InitiateLayerUpload", "PutImage", "UploadLayerPart"),
      resources: ["<repositories>"],
    },
  ],
};
