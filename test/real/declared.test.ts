import { declaredContract } from "../support/declared-contract.ts";
import { startMoto } from "../support/real/moto.ts";

declaredContract("moto", () => startMoto({ managedPolicies: true }));
