// What the server sends. Only the type checker reads this file.

type Box = [x: number, y: number, width: number, height: number];
type Point = [x: number, y: number];
type Edit = { op: string; [argument: string]: unknown };
type Action = [label: string, run: () => unknown];

interface Finding {
  mode: string;
  name: string;
  value: unknown;
}

interface Variable {
  name: string;
  title: string;
  caption: string;
  note: string;
  kind: "discrete" | "continuous" | "decision" | "utility";
  level: number;
  once: boolean;
  states: string[];
  shown: string[];
  parents: string[];
  selectors: string[];
  box: Box;
  svg: string;
  arcs: { parent: string; from: string; svg: string }[];
  problem: string;
}

interface View {
  model: string;
  title: string;
  note: string;
  recall: boolean;
  is_dynamic: boolean;
  has_cases: boolean;
  has_sites: boolean;
  names: string[];
  nodes: Variable[];
  frame: Box;
  bands: string;
  problem: string;
  scenarios: Record<string, Record<string, unknown>>;
  changes: object | null;
  stamp: string;
  notes?: string[];
}

interface Status {
  file: string | null;
  key: string;
  stamp: string;
  on_disk: string;
  saved: string;
  notes: string[];
  kinds: [kind: string, title: string][];
}

interface Belief {
  p?: number[];
  text?: string[];
  change?: string[];
  intervals?: Point[];
  mean?: number;
  summary?: string;
  curve?: { heights: number[]; prior: number[]; ends: string[] };
  candidates?: Belief;
}

type Prior = [states: number[] | null, candidates: number[] | null];

interface Beliefs {
  model: string;
  nodes: Belief[];
  priors?: Prior[] | null;
  series?: Belief[];
  exact: boolean;
  notes: string[];
}

interface Field {
  path: (string | number)[];
  label: string;
  value: unknown;
  kind: string;
  options: string[];
}

interface Sheet {
  title: string;
  kind: string;
  hint: string;
  parents: string[];
  fields: Field[];
  heads: string[];
  rows: string[][];
  columns: string[];
  cells: (number | string | null)[][];
  sums: (number | null)[] | null;
  wrong: number[];
}

interface Section {
  title: string;
  columns: string[];
  rows: unknown[][];
  more: number;
}

interface Drag {
  move(point: Point): void;
  end(event: PointerEvent | null): void;
}
