name: Lanyard

on:
  pull_request:
    paths: [lanyard.yaml, package.json, package-lock.json, "*.tf"]
  push:
    branches: [main]
    paths: [lanyard.yaml, package.json, package-lock.json, "*.tf"]

permissions: {}

env:
  AWS_REGION: us-east-1
  LANYARD_ACCOUNT_ID: "111122223333"

jobs:
  plan:
    # A fork gets no OIDC token.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions: { contents: read, id-token: write, pull-requests: write }
    concurrency: { group: "lanyard-plan-${{ github.event.number }}", cancel-in-progress: true }
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - run: npm ci
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::${{ env.LANYARD_ACCOUNT_ID }}:role/lanyard-production-planner
          aws-region: ${{ env.AWS_REGION }}
      - name: Plan
        # 2 means that something would change.
        run: npx lanyard plan --as-planner --format markdown > plan.md || test $? -eq 2
      - name: Comment
        # Also when the plan failed, if it says what could not be read.
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          test -s plan.md || echo "Lanyard could not plan this. See the job's log." > plan.md
          gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    permissions: { contents: read, id-token: write }
    # A deploy that is cancelled halfway leaves the functions with different files.
    concurrency: { group: lanyard-deploy, cancel-in-progress: false }
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - run: npm ci
      - uses: hashicorp/setup-terraform@v3
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::${{ env.LANYARD_ACCOUNT_ID }}:role/lanyard-deployer
          aws-region: ${{ env.AWS_REGION }}
      # With SST, these three are one: npx sst deploy --stage production
      - run: npx lanyard export terraform
      - run: terraform init -input=false
      - run: terraform apply -input=false -auto-approve
      - name: Check
        # The next tick, within a minute, records the new file.
        run: sleep 120 && npx lanyard doctor
