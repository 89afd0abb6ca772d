// What page_data.py gives the page, and the little of Plotly that it uses.

export interface Place {
  file?: string | null;
  line?: number | null;
  source?: string | null;
}
export interface Frame extends Place {
  function: string | null;
}

// A position in `Report.shared`, of a value of that type.
export type Shared<Value> = number & { readonly of?: Value };

export type Kind = [
  role: string,
  op?: string | null,
  dtype?: string | null,
  shape?: number[] | null,
  layerPath?: Shared<string[]>,
  line?: Shared<Place> | null,
  built?: Shared<Place> | null,
  ran?: Shared<Place> | null,
];

// Tensors of one kind, with the shared values looked up.
export interface Tensors {
  bytes: number;
  count: number;
  role: string;
  op: string;
  tensor: string;
  layer: string;
  line: Place;
  built: Place;
  ran: Place;
}

export interface Remainder {
  bytes: number;
  remainder?: string | null;
}
export interface TensorRow extends Remainder {
  count?: number;
  backward?: boolean;
  kind?: Kind;
  stack?: Shared<string[]>;
}
export interface LineRow extends Remainder, Place {
  layer?: string | null;
  link?: string | null;
  roles?: { role: string; bytes: number }[];
}
export interface LayerRow {
  layer: string;
  bytes: number;
  forward: number;
  backward: number;
  weights: number;
}

export interface Part {
  name?: string;
  class_name?: string;
  bytes: number;
  role?: string;
  count: number;
  each?: string;
  built: Shared<Place> | null;
  ran: Shared<Place> | null;
  children: Part[];
}
export interface RollUp {
  name: string;
  bytes: number;
  count: number;
}
export interface Overview {
  bytes: number;
  made_of: string;
  when: Place & { in_words: string };
  parts: Part[];
  classes: RollUp[];
  ops: RollUp[];
}

export type Band = [from: number, until: number, bytes: number, count: number, block: number | null, kind: Shared<Kind>];
export interface Step {
  columns: number;
  peak_column: number;
  opens_xla: boolean;
  blocks: string[];
  merged: Record<string, number[]>;
  bands: Band[];
}

export type Margin = "built" | "ran" | "called" | "heap" | "growth";
export type SourceLine = { line: number; source: string; is_hot?: boolean } & Partial<Record<Margin, number>>;
export interface SourceFile {
  file: string;
  has_context: boolean;
  lines: SourceLine[];
}

// `largest` has three numbers for each kind: its key in `Report.kinds`, its bytes and its count.
export type Point = [time: number, level: number, lowestTime: number, lowest: number, largest: number[], restByRole: number[]];

export type Extent = [address: number, bytes: number];
export interface Pool {
  free_bytes: number;
  largest_free_bytes: number;
  fragmented: boolean;
  regions: Extent[];
  gaps: Extent[];
  pins: (Place & { address: number; bytes: number })[];
}

export interface Device {
  device: string;
  label: string;
  allocator?: string;
  peak_bytes: number;
  allocations?: number;
  peak_at: { step?: number; in_words: string };
  overview: Overview;
  at_peak: TensorRow[];
  by_line: LineRow[];
  by_layer: LayerRow[];
  out_of_memory: { seconds: number; request_bytes: number; pool: Pool | null } | null;
  points: Point[];
  step: Step | null;
  sources: SourceFile[];
}

export interface Link {
  kind: string;
  name: string | null;
  type: string | null;
  length: number | null;
  bound: number | null;
  is_container: boolean;
}
export interface Finding extends Place {
  verdict: string;
  kind: string;
  amount: string;
  description: string;
  recommendation: string;
  is_leak: boolean;
  worker: string | null;
  stacks: { bytes: number; op: string | null; stack: Frame[] }[];
  holding_path: Link[];
}
export interface Simulation {
  verdict: string;
  grounds: string[];
  doubts: string[];
  fits: boolean | null;
  close: boolean;
}
export interface Worker {
  name: string;
  status: string;
  peak_bytes: number | null;
  peak_rss_bytes: number | null;
  findings: Finding[];
}

export interface Account {
  name: string;
  bytes: number;
  estimate: boolean;
}
export interface Process {
  peak_rss_bytes: number | null;
  at_highest: { rows: Account[] } | null;
  at_end: { rows: Account[] } | null;
  timeline: { seconds: number[]; rss_bytes: number[]; rows: Record<string, number[]> };
  heap: { at_peak: (Remainder & Place & { memory?: string })[] } | null;
  gpus: { nvml_bytes: number; devices: string[]; rows: Account[] }[];
}

export interface Timing {
  input_share: number | null;
  steps: { start_seconds: number; seconds: number; input_seconds: number }[];
  ops: (Place & { device: string; node: string; op: string | null; calls: number; seconds: number; layer: string | null })[];
  stages: (Place & { name: string; calls: number; seconds: number; self_seconds: number })[];
}
export type Span = [kind: string, device: string, thread: string, name: string, detail: string, start: number, nanoseconds: number];

export interface Remedy extends Place {
  target: string;
  change: string;
  effect: "none" | "numerics" | "training";
  condition: string | null;
  peak_bytes: number;
  saves_bytes: number;
  saves_range: [least: number, most: number];
  patch: string | null;
}

export interface Report {
  command: string | null;
  directory: string | null;
  status: string;
  duration_seconds: number;
  steps: { count: number } | null;
  steps_are_lower_bounds: boolean;
  simulation: Simulation | null;
  warnings: string[];
  blind_spots: string[];
  all_clear: string | null;
  failure: string | null;
  findings: Finding[];
  remedies: Remedy[];
  workers: Worker[] | null;
  remarks?: string[];
  shown_worker?: string;
  devices: Device[];
  sources: SourceFile[];
  process: Process;
  timing: Timing | null;
  buffers: (Place & { stage: string; buffer_size: number; element_bytes: number | null; full_bytes: number | null })[];
  spans: Span[];
  kinds: Record<number, Kind>;
  marks: {
    start: number;
    steps: [time: number, step: number][];
    scopes: [name: string, start: number, end: number][];
    alerts: [time: number, level: number][];
  };
  shared: unknown[];
}

export type Child = Node | string | false | null | undefined | Child[];

export interface Column<Row> {
  title: string;
  value: (row: Row) => string | number | null | undefined;
  // Only a column of numbers has one.
  format?: (value: number) => string;
  isCode?: boolean;
}

// A node of an icicle. Its bytes include its children's.
export interface Cell {
  label: string;
  note?: string;
  bytes: number;
  tone: string;
  facts?: [name: string, value: string][];
  children: Cell[];
  // It stands for its children, which are too small to name.
  isRest?: boolean;
}

export interface Chart extends HTMLElement {
  on(event: "plotly_click", listener: (click: { points: { curveNumber: number; pointIndex: number }[] }) => void): void;
}

declare global {
  const Plotly: {
    react(target: HTMLElement, traces: object[], layout: object, config: object): Promise<Chart>;
    purge(target: Element): void;
  };
}
