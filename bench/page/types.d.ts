// The data that bench/report/page.cpp and bench/trace/page.cpp write, and what page.html defines.

/** A row of summary.csv. */
type Row = Record<string, any>;

/** A heading, paragraph, table or lines to paste. A cell is its text and its number. */
interface Block {
  is_heading: boolean;
  is_matrix: boolean;
  name: string;
  text: string;
  lines: string[];
  columns: { name: string; numeric: boolean }[];
  rows: [string, number | null][][];
}

/** A typical overlapped run, and the same work without overlap. */
interface Round {
  work: string;
  setting: string;
  bars: [string, number, number][];
  compute_us: number | null;
  comm_us: number | null;
  serial_us: number | null;
}

interface Explanation {
  causes: Row[];
  remedies: Row[];
  helped_most: string;
}

interface Tuning {
  remarks: string[];
  candidates: Row[];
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
  flags: Record<string, string>;
  remarks: string[];
  screen: Block[] | null;
  cases: Row[];
  /** Each case's value on each swept axis. */
  places: Record<string, string>[];
  rounds: Round[];
  explanation: Explanation | null;
  tuning: Tuning | null;
}

/** A part of one GPU's profile. A bar is its lane, start, end and the share of it that is busy. */
interface Stretch {
  name: string;
  gpu: string;
  file: string;
  bars: [string, number, number, number][];
}

interface Page {
  screen: Block[];
  swept: string[];
  runs: Run[];
  stretches?: Stretch[];
}

/** One case, as a chart draws it. */
interface Dot {
  run: Run;
  row: Row;
  place: Record<string, string>;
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
  divisor: number;
}

interface Column {
  name: string;
  key: string;
  number?: boolean;
  show?: (row: Row) => string;
}

declare const vegaModules: Record<string, (exports: object, module: object, require: (name: string) => any) => void>;
