// The data that html_report.cpp writes, and what page.html defines.

/** A row of summary.csv. */
type Row = Record<string, any>;

interface Timeline {
  size: number;
  bars: [string, number, number][];
}

interface Explanation {
  conclusion: string;
  causes: Row[];
}

interface Tuning {
  model: string;
  conclusion: string;
  paste: string[];
  remarks: string[];
  finalists: Row[];
  candidates: Row[];
  timeline: Timeline | null;
}

interface Series {
  heading: string;
  kernel: string;
  setting: string;
  conclusion: string;
  remarks: string[];
  cases: Row[];
  timeline: Timeline | null;
}

interface Run {
  name: string;
  title: string;
  backend: string;
  simulated: boolean;
  ranks: number;
  processor: string;
  command: string;
  created: string;
  notes: string[];
  machine: Record<string, string>;
  flags: Record<string, string>;
  series: Series[];
  explanation: Explanation | null;
  tuning: Tuning | null;
}

/** A typical round that the reader can choose. */
interface Round {
  run: Run;
  name: string;
  title: string;
  setting: string;
  timeline: Timeline;
}

/** One series of one run, as a chart draws it. */
interface Line {
  label: string;
  run: Run;
  series: Series;
}

declare const vegaModules: Record<string, (exports: object, module: object, require: (name: string) => any) => void>;
