/** What the commands send to the function `elevate`, and what it records. Neither is believed until it is read here. */

import * as z from "zod";
import { parsePrincipalArn } from "../arn.ts";
import { LEVELS } from "../model.ts";
import { ELEVATION_LIMITS, SHORTEST_ELEVATION } from "./limits.ts";
import type { ShownElevation } from "./present.ts";
import type { ElevationRequest } from "./types.ts";

const { reason: LONGEST_REASON, levels: MOST_LEVELS } = ELEVATION_LIMITS;

const id = z.string().regex(/^[0-9a-f]{12}$/, "An elevation's id has 12 letters and digits.");

const access = z
  .array(
    z.strictObject({
      kind: z.literal("access"),
      level: z.enum(LEVELS),
      namespace: z
        .string()
        .regex(/^(?!-)[a-z\d-]{1,63}(?<!-)$/, "That is not a namespace.")
        .optional(),
    }),
  )
  .min(1, "Name a level, such as admin:payments.")
  .max(MOST_LEVELS, `One request holds at most ${MOST_LEVELS} levels.`);

const duration = z.int().min(SHORTEST_ELEVATION, "An elevation lasts for at least 1m.");

const reason = z
  .string()
  .trim()
  .min(1, "Give a reason.")
  .max(LONGEST_REASON, `A reason holds at most ${LONGEST_REASON} characters.`);

export const elevationCall = z.discriminatedUnion("action", [
  z.object({ action: z.literal("request"), cluster: z.string().max(256), access, duration, reason }),
  z.object({ action: z.literal("list"), id: id.optional() }),
  z.object({ action: z.literal("approve"), id, shown: z.string().max(64) }),
  z.object({ action: z.enum(["deny", "end"]), id }),
]);

export type ElevationCall = z.infer<typeof elevationCall>;

export type ElevationReply = { elevations: ShownElevation[] } | { refused: string };

const person = z.object({
  name: z.string().regex(/^[\w+=,.@-]{1,64}$/),
  principal: z.string().refine((arn) => parsePrincipalArn(arn)),
  principalId: z.string(),
  groups: z.array(z.string()),
});

export const storedRequest: z.ZodType<ElevationRequest> = z.object({
  ...{ id, person, access, duration, reason },
  cluster: z.string(),
  clusterCreatedAt: z.number(),
  requestedAt: z.number(),
  answer: z.object({ by: person, shown: z.string().optional() }).optional(),
  endedBy: z.string().max(2048).optional(),
});
