// The data that bench/report/folder_page.cpp and bench/trace/reports/page.cpp write, and what page.html defines.

/** A row of a CSV file. */
type Row = Record<string, any>;

/** Its text and its number. */
type Cell = [string, number | null];

/** As in harness/output/report.hpp. */
interface Block {
  kind: "title" | "heading" | "verdict" | "item" | "warning" | "code" | "table" | "matrix";
  tone: "fine" | "act" | "failed" | "unsure";
  name: string;
  text: string;
  lines: string[];
  columns: { name: string; numeric: boolean }[];
  rows: Cell[][];
}

interface Blocks {
  answer: Block[];
  summary: Block[];
  details: Block[];
}

/** Its lane, start, end and, in a profile, the share of it that is busy. */
type Bar = [string, number, number, number?];

/** One run of some work, as lanes. */
interface Track {
  name: string;
  setting: string;
  bars: Bar[];
}

/** Runs that share a time axis. */
interface Comparison {
  title: string;
  work: string;
  tracks: Track[];
}

interface Run {
  name: string;
  folder: string;
  host: string;
  backend: string;
  simulated: boolean;
  ranks: number;
  processor: string;
  command: string;
  created: string;
  relative_time: any;
  outlier: boolean;
  machine: Record<string, string>;
  /** Its own answer, where the page has several runs. */
  report: Blocks | null;
  comparisons?: Comparison[];
  /** Of `run`, with each case's value on each swept axis. */
  cases?: Row[];
  places?: Record<string, string>[];
  /** Of `explain`. */
  explanation?: { causes: Row[] };
  /** Of `tune`. */
  candidates?: Row[];
  has_activations?: boolean;
}

/** A part of one GPU's profile. */
interface Stretch {
  name: string;
  gpu: string;
  file: string;
  on_cpus: boolean;
  bars: Bar[];
}

interface Page {
  title: { what: string; where: string; when: string };
  report: Blocks;
  swept: string[];
  runs: Run[];
  /** Of `trace`. */
  gpus?: Row[];
  stretches?: Stretch[];
}

/** `draw` gives the rest of Vega's specification. */
interface Chart {
  title: string;
  notes: string[];
  sources: Run[];
  draw: (width: number) => object;
}

/** One case, as a chart draws it. */
interface Dot {
  run: Run;
  row: Row;
  place: Record<string, string>;
  work: string;
  line: string;
}

/** The cases that share charts. */
interface Panel {
  axis: string;
  setting: string;
  dots: Dot[];
}

interface Figure {
  column: string;
  title: string;
  unit: string;
  isRatio: boolean;
}

declare const vegaModules: Record<string, (exports: object, module: object, require: (name: string) => any) => void>;
