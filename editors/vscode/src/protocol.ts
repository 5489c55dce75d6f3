// What passes between the extension and `testcarve lsp`. docs/language-server.md describes it.

export const PROTOCOL = 1;

export interface Description {
  version: string;
  protocol: number;
  languages: string[];
}

/** A line counts from 0. */
export interface Place {
  uri?: string;
  line?: number;
  function?: string | null;
}

export interface Subject extends Place {
  targets?: string[];
  flows?: string[];
  recordings?: string[];
  failure?: { test: string; frame?: number };
  answers?: Record<string, string>;
}

export interface Field {
  name: string;
  label: string;
  value: string;
  options?: [value: string, label: string][];
  hint?: string;
  shown_for?: string[];
}

export interface PreviewedTest {
  id: string;
  code: string;
  reason: string;
  confidence: string;
  evidence: string;
  observed: { inputs: string; outputs: string }[];
  stand_ins: string[];
  risks: string[];
}

export interface Preview {
  preview: number;
  summary: string[];
  tests: PreviewedTest[];
  skipped: string[];
  notices: string[];
  is_guessed: boolean;
  diff: string;
}

export interface Accepted {
  preview: number;
  tests: string[];
}

export interface Start extends Place {
  through?: { uri: string; line: number; condition?: string };
  pid?: number;
  host?: string;
  port?: number;
}

export interface Recording {
  label: string;
  is_focused: boolean;
  calls: number;
  variables: Record<string, string>;
  /** Variables that list folders, and what goes first in each. */
  search_paths: Record<string, string>;
}

export interface Recorded {
  summary: string;
  targets: string[];
  recordings: string[];
}

export interface RunningProcess {
  pid: number;
  command: string[];
  in_project: boolean;
  obstacle: string | null;
}

/** Its line counts from 1, as do those of tests and frames. */
export interface Node {
  label: string;
  kind: string;
  detail?: string;
  tooltip?: string;
  path?: string;
  line?: number;
  subject?: Subject;
  tests?: string[];
  children?: Node[];
}

export type Outcome =
  "passed" | "failed" | "cached-pass" | "skipped" | "timed-out" | "cancelled" | "infrastructure-error";

export interface ListedTest {
  id: string;
  line: number;
  standing: Outcome | "due";
}

export interface Result {
  id: string;
  status: Outcome;
  seconds: number;
  error: string;
  detail: string;
}

export interface Frame {
  path: string;
  line: number;
  function: string;
  number: number | null;
}

export interface RunEnded {
  summary: string;
  results: Result[];
  frames: Record<string, Frame[]>;
}

export interface Status {
  state: "disabled" | "empty" | "passing" | "incomplete" | "failing";
  summary: string;
  details: string[];
}

export interface Reasons {
  title: string;
  reasons: string[];
}

export interface Choice {
  provider?: string;
  model?: string;
  base_url?: string;
}

export interface Provider {
  name: string;
  label: string;
  url: string | null;
  key_variable: string | null;
  has_address: boolean;
}

export interface Asked extends Place {
  task: string;
  lines?: [number, number];
  choice?: Choice;
  key?: string;
  show_prompt?: boolean;
  conversation?: string;
}

export interface Note {
  note: number;
  title: string;
  path: string;
  line: number;
  why: string;
  evidence: string;
  warnings: string[];
  diff: string;
}

/** Either the prompt that was to be shown, or the rest. */
export interface Advice {
  prompt?: string;
  summary?: string;
  notes?: Note[];
  rejected?: { title: string; reason: string; round: number }[];
  notices?: string[];
}

export interface ModelRequest {
  conversation: string;
  system: string;
  user: string;
  model: string;
  maxTokens: number;
  timeout: number;
}

export type ModelAnswer = { text: string; ending: "done" | "cut off" } | { error: string };

type Nothing = Record<string, never>;

/** Each command's argument and answer. */
export interface Commands {
  explain: [Place, { uri: string }];
  impact: [Place, { uri: string }];
  prove: [Place, unknown];
  whyDisabled: [Place, Reasons];
  refresh: [Nothing, null];
  runAffected: [Nothing, RunEnded];
  runFile: [Place, RunEnded];
  runTests: [{ tests: string[] }, RunEnded];
  snapshot: [Nothing, RunEnded];
  cancelRun: [Nothing, null];
  form: [Subject, { title: string; fields: Field[] }];
  propose: [Subject, Preview];
  narrow: [Accepted, { diff: string }];
  tryOut: [Accepted, Record<string, string | null>];
  apply: [Accepted, { files: string[]; tests: string[] }];
  undo: [{ preview?: number }, { files: string[] }];
  startRecording: [Start, Recording | null];
  stopRecording: [Nothing, Recorded];
  processes: [Nothing, RunningProcess[]];
  keepStop: [{ session: string; name: string; thread: number; reason: string; environment: unknown }, boolean];
  keepExit: [{ task: string; status: number }, boolean];
  providers: [Nothing, Provider[]];
  ai: [Asked, Advice];
  acceptNote: [{ note: number }, { files: string[] }];
  rejectNote: [{ note: number }, null];
  flows: [Nothing, Node[]];
  health: [Nothing, Node[]];
  tests: [Nothing, ListedTest[]];
  missedLines: [Place, { missed: number[]; partial: number[] }];
  dashboardPage: [Nothing, string];
  dashboard: [{ name: string; parameters: unknown }, unknown];
  export: [{ file: string; format: string }, { file: string; notices: string[] }];
}

export interface Notifications {
  status: Status;
  changed: Nothing;
  recording: { state: Recording | null; ended?: Recorded | null };
  runStarted: { tests: string[] };
  runOutput: { text: string };
  runEnded: RunEnded;
  reply: { conversation: string; text: string };
}

export interface DebuggerRequest {
  session: string;
  command: string;
  arguments: unknown;
}
