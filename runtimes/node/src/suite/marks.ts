// What the tracker's probes in one file stand for. A probe's number is a unit's, or beyond those an arc's.
import type { Arc } from "../outline/coverage";

export interface Marks {
  path: string;
  digest: string;
  hasTests: boolean;
  units: { name: string; names: string[] }[];
  arcs: Arc[];
}

/** The probes at the start and the end of a module. */
export const [LOADING, LOADED] = [-1, -2];

/** The property of `process` through which probes and adapters reach the tracker. */
export const TRACKER = "$testcarveSuite";
