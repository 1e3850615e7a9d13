apiVersion: lanyard.internal/v1
kind: PodRole
metadata:
  name: api
  namespace: payments-eu
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  statements:
    - { Effect: Allow, Action: "s3:GetObject", Resource: "arn:aws:s3:::acme-data/payments-eu/receipts/*" }
