export const MODULE_README = `# Lanyard

\`lanyard export terraform\` wrote this folder from the \`lanyard.yaml\` that is copied here, and the next export replaces
it. Commit it with that file. Applying it needs no Node. The account, partition and region are the provider's.

\`\`\`hcl
module "lanyard" {
  source = "./modules/lanyard"
}
\`\`\`

A plan fails when \`lanyard.yaml\` has changed since the export. \`variables.tf\` and \`outputs.tf\` describe the inputs and
outputs.

## The table

The table holds what Lanyard made, and the history. To let it outlive the rest, make it apart:

\`\`\`hcl
module "lanyard_table" {
  source = "./modules/lanyard/table"
}

module "lanyard" {
  source         = "./modules/lanyard"
  existing_table = module.lanyard_table
}
\`\`\`

For a table that something else manages, set \`existing_table = { name = "lanyard-production" }\`.

## Other accounts

Apply this once for each of the file's \`accounts\`, with a provider for that account, and again after each export:

\`\`\`hcl
module "lanyard_account" {
  source    = "./modules/lanyard/account"
  providers = { aws = aws.member }

  lanyard_account_id = module.lanyard.account_id
  lanyard_region     = module.lanyard.region
}
\`\`\`
`;
