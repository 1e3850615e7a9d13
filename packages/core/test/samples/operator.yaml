apiVersion: aws-iam.redradrat.xyz/v1beta1
kind: PolicyAttachment
metadata:
  name: reporter-reads
  namespace: web
spec:
  policy:
    name: reports-read
    namespace: web
  target:
    type: Role
    name: reporter
    namespace: web
---
apiVersion: aws-iam.redradrat.xyz/v1beta1
kind: AssumeRolePolicy
metadata:
  name: ec2
  namespace: web
spec:
  statement:
    - effect: Allow
      principal:
        Service: ec2.amazonaws.com
      actions:
        - sts:AssumeRole
---
apiVersion: aws-iam.redradrat.xyz/v1beta1
kind: Role
metadata:
  name: reporter
  namespace: web
spec:
  addIRSAPolicy: true
  createServiceAccount: true
  maxSessionDuration: 2h
  description: Writes the nightly reports
---
apiVersion: aws-iam.redradrat.xyz/v1beta1
kind: Role
metadata:
  name: builder
  namespace: web
spec:
  awsRoleName: Builder
  assumeRolePolicyRef:
    name: ec2
    namespace: web
---
apiVersion: aws-iam.redradrat.xyz/v1beta1
kind: Policy
metadata:
  name: reports-read
  namespace: web
spec:
  awsPolicyName: ReportsRead
  description: Reads the reports
  statement:
    - sid: Read
      effect: Allow
      actions:
        - s3:GetObject
      resources:
        - arn:aws:s3:::reports/*
      conditions:
        StringEquals:
          aws:ResourceAccount: 012345678901
---
apiVersion: aws-iam.redradrat.xyz/v1beta1
kind: User
metadata:
  name: auditor
  namespace: web
spec:
  createProgrammaticAccess: true
---
apiVersion: aws-iam.redradrat.xyz/v1beta1
kind: Group
metadata:
  name: auditors
  namespace: web
spec:
  users:
    - name: auditor
      namespace: web
---
apiVersion: aws-iam.redradrat.xyz/v1beta1
kind: PolicyAttachment
metadata:
  name: auditors-audit
  namespace: web
spec:
  externalPolicy:
    arn: arn:aws:iam::aws:policy/SecurityAudit
  target:
    type: Group
    name: auditors
    namespace: web
