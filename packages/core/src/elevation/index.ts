export { presentElevation, type ShownElevation } from "./present.ts";
export { type Elevation, type ElevationRequest, type ElevationState, isOpen, type Person } from "./types.ts";
