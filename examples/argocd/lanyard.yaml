version: 1
clusters:
  - match: { name: prod }
    mode: enforce
    podIdentityAgent: true
    customResources: true
namespaces:
  - match: "payments-*"
    clusters: { name: prod }
    actions: ["s3:GetObject", "s3:PutObject"]
    resources: ["arn:aws:s3:::acme-data/{namespace}/*"]
