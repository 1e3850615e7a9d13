import type { Target } from "@lanyard/deployment";
import { TABLE, tableName } from "@lanyard/deployment";

/** It holds the claims and the history, so it outlives the stack in every stage. */
export const createTable = ({ stage }: Target) =>
  new sst.aws.Dynamo("State", {
    ...TABLE,
    deletionProtection: true,
    transform: {
      table(args, options) {
        args.name = tableName(stage);
        options.retainOnDelete = true;
      },
    },
  });
