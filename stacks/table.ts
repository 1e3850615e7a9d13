import { TABLE } from "@lanyard/deployment";
import type { Place } from "./placement.ts";

/** It holds the claims and the history, so it outlives the stack in every stage. */
export function createTable(place: Place, tableName: string, exists: boolean): sst.aws.Dynamo {
  const { name, options } = place("state");
  const table: sst.aws.DynamoArgs = {
    ...TABLE,
    deletionProtection: true,
    transform: {
      table(args, tableOptions) {
        args.name = tableName;
        tableOptions.retainOnDelete = true;
        // As `lanyard sync --create-table` or a removed stack leaves it. Pulumi ignores this for a table that it has.
        if (exists) tableOptions.import = tableName;
      },
    },
  };
  return new sst.aws.Dynamo(name, table, options);
}
