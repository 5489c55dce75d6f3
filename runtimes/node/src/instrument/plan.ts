// What the probes of one file stand for. It is plain data, so that it can be kept on disk.

export type Outcome = "entry" | "true" | "false" | "evaluated" | "loop" | "caught" | "case";
export type Role = "function" | "method" | "constructor" | "getter" | "setter" | "closure";
export type Drive = "plain" | "await" | "iterate" | "async_iterate";

export interface Parameter {
  name: string;
  kind: "positional" | "rest";
  optional: true;
  /** The name that it is annotated with. */
  type?: string;
}

/** With the fields of the trace's `symbol`. */
export interface FunctionPlan {
  id: string;
  name: string;
  first_line: number;
  last_line: number;
  digest: string;
  role: Role;
  drive: Drive;
  parameters: Parameter[];
  branches: [line: number, outcome: Outcome, condition: string][];
  private: boolean;
  /** The function around it, or -1. */
  outer: number;
}

/** A call or a read that may reach outside. A `member` is found from a variable by its `path`. */
export interface Site {
  kind: "member" | "clock" | "random" | "network" | "environment" | "sleep";
  path: string[];
}

/** Its `spot` is a branch's number, or `s` and a statement's place. */
export type Probe = { of: number } & ({ spot: string } | { site: Site });

export interface ClassPlan {
  name: string;
  /** Its fields that begin with `#`. */
  privates: string[];
  /** Its members that only TypeScript keeps private. */
  hidden: string[];
}

export interface Plan {
  path: string;
  digest: string;
  /** Through which its code reaches the probes. */
  variable: string;
  functions: FunctionPlan[];
  probes: Probe[];
  classes: ClassPlan[];
  enums: Record<string, [member: string, value: string | number][]>;
  /** Every name that it reads as a property. */
  members: string[];
  /** Those of the environment that it reads as it loads. */
  variables: string[];
  /** Where text was put in, and how much. Columns are the original's, from 0. */
  shifts: [line: number, column: number, length: number][];
}

export interface Instrumented {
  code: string;
  plan: Plan;
}

/** The property of `process` that hands a file its probes. Jest gives tests a copy of `process`, but no global of ours. */
export const HOOK = "$testcarve";

/** Finds a function's own entry probe in its text. */
export const ENTRY = /(\$tc_[0-9a-f]{8})\.g(\d+)/;
