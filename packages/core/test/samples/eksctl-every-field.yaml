# Each field of eksctl's schema that bears on access or IAM.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: { name: prod, region: us-east-1, version: "1.33", tags: { team: web } }
iam:
  serviceRoleARN: arn:aws:iam::111122223333:role/cluster
  serviceRolePermissionsBoundary: arn:aws:iam::111122223333:policy/limit
  fargatePodExecutionRoleARN: arn:aws:iam::111122223333:role/fargate
  fargatePodExecutionRolePermissionsBoundary: arn:aws:iam::111122223333:policy/limit
  vpcResourceControllerPolicy: false
  withOIDC: true
  serviceAccounts:
    - metadata: { name: reports, namespace: web, labels: { app: reports }, annotations: { note: nightly } }
      roleName: reports
      attachPolicyARNs: [arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess]
      attachPolicy: { Statement: [{ Effect: Deny, Action: "s3:GetObjectAcl", Resource: "*" }] }
      permissionsBoundary: arn:aws:iam::111122223333:policy/limit
      tags: { team: web }
      status: { roleARN: arn:aws:iam::111122223333:role/reports }
    - metadata: { name: mailer }
      attachRoleARN: arn:aws:iam::111122223333:role/mailer
    - metadata: { name: provider }
      roleName: provider
      roleOnly: true
      subjectPattern: provider*
    - metadata: { name: scaler }
      roleName: scaler
      wellKnownPolicies: { autoScaler: true, certManager: true }
  podIdentityAssociations:
    - namespace: web
      serviceAccountName: api
      createServiceAccount: true
      roleName: api
      permissionsBoundaryARN: arn:aws:iam::111122223333:policy/limit
      permissionPolicyARNs: [arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess]
      permissionPolicy: { Statement: [{ Effect: Allow, Action: "sns:Publish", Resource: "*" }] }
      permissionPolicyName: publish
      targetRoleARN: arn:aws:iam::444455556666:role/ledger
      tags: { team: web }
    - namespace: web
      serviceAccountName: cache
      roleARN: arn:aws:iam::111122223333:role/cache
      disableSessionTags: true
      policy: '{"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}'
accessConfig:
  authenticationMode: API_AND_CONFIG_MAP
  bootstrapClusterCreatorAdminPermissions: false
  accessEntries:
    - principalARN: arn:aws:iam::111122223333:role/dev
      kubernetesUsername: dev:{{SessionName}}
      kubernetesGroups: [oncall]
      accessPolicies:
        - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
          accessScope: { type: namespace, namespaces: [web] }
    - principalARN: arn:aws:iam::111122223333:role/workers
      type: EC2_LINUX
iamIdentityMappings:
  - { arn: arn:aws:iam::111122223333:role/sre, username: "sre:{{SessionName}}", groups: [sre] }
  - { arn: arn:aws:iam::111122223333:role/sre, groups: [system:masters], noDuplicateARNs: true }
  - { account: "444455556666" }
  - { serviceName: emr-containers, namespace: spark }
addons:
  - { name: eks-pod-identity-agent, version: latest }
  - { name: vpc-cni, attachPolicyARNs: [arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy] }
addonsConfig: { autoApplyPodIdentityAssociations: true }
identityProviders: [{ type: oidc, name: staff }]
autoModeConfig: { enabled: true, nodeRoleARN: arn:aws:iam::111122223333:role/auto }
remoteNetworkConfig: { iam: { roleARN: arn:aws:iam::111122223333:role/hybrid } }
nodeGroups: [{ name: own, iam: { instanceRoleARN: arn:aws:iam::111122223333:role/own } }]
managedNodeGroups: [{ name: managed, iam: { withAddonPolicies: { ebs: true } } }]
fargateProfiles: [{ name: jobs, podExecutionRoleARN: arn:aws:iam::111122223333:role/jobs }]
karpenter: { version: 1.5.0, createServiceAccount: true }
capabilities: [{ name: ack, type: ACK, roleArn: arn:aws:iam::111122223333:role/ack }]
