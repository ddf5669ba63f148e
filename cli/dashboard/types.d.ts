// The shapes that the pages share. Those from the world follow the `details` of its replies.

interface VNode {
  tag: string;
  props: Record<string, unknown>;
  children: Child[];
}
type Child = VNode | string | number | false | null | undefined | Child[];
type Tone = "good" | "bad" | "warning" | "quiet" | "active";

interface Block {
  tone: string;
  text: string;
}
interface Display {
  text?: Block[];
  ending?: Block[];
  prose?: { by: string | null; text: string };
  prose_ended?: object;
}
interface ConnectionState {
  session?: { id: string };
  codeMode: boolean;
  requests: { id: string }[];
}
interface FrameData {
  text?: string;
  details?: unknown;
  display?: Display;
  label?: string;
  sessionId?: string;
  state?: ConnectionState;
  entityId?: string;
  name?: string;
  token?: string;
  sentAt?: number;
  messageRef?: string;
  command_result?: { request_id: string; ok: boolean };
}
interface Frame {
  kind: string;
  timestamp: number;
  command_request_id?: string;
  data: FrameData;
}
/** A verb with its fields. No text in it is parsed, so nothing needs quoting. */
interface Call {
  verb: string;
  fields?: Record<string, string | number | boolean | undefined>;
}
interface Target {
  sessionId: string;
  runId?: string;
}
interface Answer {
  ok: boolean;
  blocks: Block[];
  text: string;
  details?: unknown;
  /** The world never answered. */
  isLost?: boolean;
  /** It is known not to have left this tab. */
  isUnsent?: boolean;
}
/** Neither is there while it loads. */
interface Fetched<T> {
  data?: T;
  error?: string;
  blocks?: Block[];
}

interface Field {
  name: string;
  label: string;
  kind: "text" | "path" | "checkbox";
  /** The call's field that this one fills. */
  field: string;
  /** For a checkbox, the value that it gives when it is ticked. */
  value?: string | null;
  isRequired: boolean;
}
interface Action {
  name: string;
  label: string;
  effect: string;
  isMain?: boolean;
  call: Call;
  fields: Field[];
  sessionId?: string | null;
  runId?: string | null;
}

interface AttemptRow {
  id: string;
  title: string;
  status: string;
  review: string | null;
  worker: string;
  startedAt: number;
  isUndone: boolean;
}
interface SessionRow {
  id: string;
  title: string;
  workspace: string;
  status: string;
  activity: string;
  startedAt: number;
  attemptCount: number;
  latest: AttemptRow | null;
}
interface Desk {
  session: SessionRow;
  doing: string | null;
  attempts: AttemptRow[];
  history: { at: number; by: string; text: string }[];
  artifacts: { id: string; kind: string; headline: string; by: string; at: number }[];
  verification: { receipt: string; status: string; reason: string } | null;
  actions: Action[];
}
interface Published {
  id: number;
  by: string;
  at: number;
  desk: { session: string; task: number | null; participant: string | null };
}
interface Panel {
  node?: Published;
  desk: Desk | null;
  task?: { id: number; title: string; status: string } | null;
  participant?: Participant | null;
}
/** A desk's place in a layout. It names a session, or a canvas and a desk's number on it. */
interface Slot {
  reference: string;
  isWide: boolean;
}

type Markup = string | { tag: string; children: Markup[]; start?: number };

interface Spend {
  pricedUsd: number;
  calls: number;
  unpricedCalls: number;
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
}
interface Cost {
  today: Spend;
  models: Record<string, Spend>;
  days: (Spend & { startsAt: number })[];
  dailyCapUsd: number | null;
}

interface Review {
  actions: Action[];
  changedSince: string[];
  changedByCommands: string[];
  changedByOthers: string[];
  attempt: {
    id: string;
    status: string;
    taskId: number;
    worker: string;
    review: string | null;
    assumptions: { text: string; source: string }[];
  };
  account: {
    request: string;
    model: string;
    requiredVerification: string | null;
    startedAt: number;
    endedAt: number | null;
    summary: string | null;
    testChanges: string | null;
    unfinished: string | null;
    cutShort: string | null;
    uncertain: string[];
    isUndone: boolean;
    isCommitted: boolean;
    decision: { by: string; at: number; reason: string | null; wasVerified: boolean } | null;
  };
  verification: string;
  verificationReason: string;
  isVerified: boolean;
  observedAt: number;
  notices: string[];
  receipt: string | null;
  candidate: { tree: string } | null;
  proof: {
    existingTests: string;
    regression: string;
    paths: string[];
    tests: string[];
    reason: string | null;
    mutants: { text: string } | null;
  } | null;
  reach: { text: string } | null;
  critique: string | null;
  requirements: { verified: string[]; unverified: string[]; notCheckable: { text: string; reason: string }[] } | null;
  cost: Spend;
}
interface Check {
  command: string;
  status?: string;
  exit: { text: string };
  tests?: { passed: number; failed: number; skipped: number } | null;
  durationMs: number;
  output: string;
}
interface Receipt {
  checks?: Check[];
  installation?: Check | null;
  notes?: string[];
  digests?: { path: string; bytes: number; sha256: string }[];
}
interface DiffRow {
  isNotRun: boolean;
  sign: string;
  old: number | null;
  new: number | null;
  text: string;
}
interface DiffPage {
  page: number;
  pages: number;
  files: { path: string; kind: string; added: number; removed: number; page: number | null }[];
  sections: { path: string; rows: DiffRow[] }[];
  isCut: boolean;
}

interface Approval {
  id: string;
  by: string;
  status: string;
  headline: string;
  gates: string[];
  workspace: string | null;
  session: string | null;
}
interface Participant {
  id: string;
  name: string;
  kind: string;
  about: string;
  state: string;
  session: string | null;
}
interface Stream {
  participant: Participant;
  entries: { at: number | null; kind: string; text: string }[];
  omitted: number;
  deliveries: { from: string; to: string; at: number; text: string; isDelivered: boolean }[];
  actions: Action[];
}

interface TimelineRow {
  seq: number;
  at: number;
  stream: string;
  actor: string;
  type: string;
  preview: string;
  doubt: string | null;
}
interface Chain {
  records: number;
  head: string | null;
  fault: string | null;
}
interface Timeline {
  rows: TimelineRow[];
  older: number;
  newer: number;
  types: string[];
  uncertain: number;
  chain: Chain;
}
interface Thread {
  id: number;
  on: string;
  path: string | null;
  line: number | null;
  excerpt: string | null;
  resolved: boolean;
  state: string;
  worker: string | null;
  messages: {
    by: string;
    at: number;
    kind: string;
    text: string;
    provenance: { user: string; harness: string | null; model: string | null } | null;
    change: {
      diff: string | null;
      verification: string;
      verificationReason: string;
      isVerified: boolean;
      fate: string;
      account: string;
    } | null;
  }[];
}

interface Automation {
  name: string;
  author: string;
  on: string;
  status: string;
  steps: string[];
  recover: string[];
  nextAt: number | null;
  skipped: number;
  trouble: string | null;
  latest: AutomationRun | null;
  fix: string | null;
  actions: Action[];
}
interface AutomationRun {
  automation: string;
  number: number;
  status: string;
  cause: string;
  session: string | null;
  startedAt: number;
  endedAt: number | null;
  steps: { title: string; status: string; output: string }[];
  parked: Parking | null;
}
interface Parking {
  ticket: number;
  question: string | null;
  until: number | null;
}
