import { parseArn } from "@lanyard/core";
import { reconcile } from "../reconcile.ts";
import { DEPLOYMENT, type DeploymentRecord } from "../state/fleet.ts";
import type { Backend } from "./backend.ts";
import { drop, queueHandler } from "./handlers.ts";

/** Leaves time to release the lease before Lambda stops the function. */
const MARGIN = 10_000;

export const reconcileHandler = (backend: Backend) =>
  queueHandler(backend, async (record, context) => {
    const { runtime, logger } = backend;
    const scope = record.body;
    logger.setCorrelationId(record.messageAttributes.correlationId?.stringValue ?? record.messageId);
    if (!parseArn(scope)) return drop(backend, record, "It does not name a scope.");
    if ((await runtime.table.get<DeploymentRecord>(DEPLOYMENT))?.data.uninstalled) return;
    const result = await reconcile(runtime, scope, runtime.now() + context.getRemainingTimeInMillis() - MARGIN);
    logger.info("Reconciled", { scope, result });
  });
