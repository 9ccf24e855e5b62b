// The charts of `explain`, `tune` and a fleet.
/* exported causesChart, stepChart, trendChart */
/* global COLOURS, SHAPES, formatBytes, isFlat, legend, pickRing, scaled */
"use strict";

const DESCRIBED = { description: { field: "description" }, tooltip: { field: "description" } };

/** @type {Record<string, string>} */
const CAUSE_NAMES = {
  sm: "only SMs taken", memory: "only memory traffic", pcie: "only PCIe traffic", cpu: "only busy CPU cores",
  clocks: "only the lower clock", control: "nothing beside it" };

/** @param {Run} run @param {Row[]} causes @returns {Chart | null} */
function causesChart(run, causes) {
  const measured = causes.filter((row) => row.compute_slowdown !== null);
  if (measured.length === 0) return null;
  const kinds = ["the real slowdown", "a cause", "not shown to be a cause"];
  /** @type {(label: string, row: Row, column: string, kind: string) => Row} */
  const point = (label, row, column, kind) => ({
    label, kind, value: row[column], lo: row[`${column}_lo`] || row[column], hi: row[`${column}_hi`] || row[column],
    text: `${row[column].toFixed(2)}x`, description: `${label}: ${row[column]}`,
  });
  const points = [point("the real collective", causes[0], "real_slowdown", kinds[0]),
    ...measured.map((row) => point(CAUSE_NAMES[row.cause] || row.cause, row, "compute_slowdown",
      kinds[["reproduces", "partly"].includes(row.verdict) ? 1 : 2]))];
  if (isFlat([1, ...points.map((each) => each.value)])) return null;
  const least = Math.min(1, ...points.map((each) => each.lo));
  const most = Math.max(1, ...points.map((each) => each.hi));
  const from = { data: "points" };
  const middle = { scale: "y", field: "label", band: 0.5 };
  return { title: "Each possible cause alone, against the real slowdown", sources: [run],
    notes: ["Each was run in the collective's place. The lines are 95% intervals."],
    draw: (width) => ({
      height: 30 * points.length,
      data: [{ name: "points", values: points }],
      scales: [
        { name: "x", range: "width", zero: false, domain: [least, most + 0.22 * (most - least)] },
        { name: "y", type: "band", range: "height", padding: 0.3, domain: points.map((each) => each.label) },
        { name: "colour", type: "ordinal", domain: kinds, range: ["#555", COLOURS[1], "#9ecae1"] },
      ],
      axes: [
        { orient: "bottom", scale: "x", grid: true, tickCount: 5, labelFlush: true,
          title: "compute slowdown (1 is none)" },
        { orient: "left", scale: "y", domain: false, ticks: false, labelPadding: 8 },
      ],
      legends: legend(kinds, width, { fill: "colour", symbolType: "square" }),
      marks: [
        { type: "rect", from, encode: { update: {
          x: { scale: "x", value: 1 }, x2: scaled("x", "value"), y: scaled("y", "label"),
          height: { scale: "y", band: 1 }, fill: scaled("colour", "kind"), ...DESCRIBED } } },
        { type: "rule", from, aria: false, encode: { update: {
          y: middle, x: scaled("x", "lo"), x2: scaled("x", "hi"), stroke: { value: "#000" } } } },
        { type: "text", from, aria: false, encode: { update: {
          y: middle, x: { signal: "scale('x', max(1, datum.hi)) + 5" }, text: { field: "text" },
          baseline: { value: "middle" }, fontSize: { value: 11 } } } },
      ],
    }) };
}

/**
 * Memory where it is known and differs, or else the bucket size.
 * @param {Run} run @param {Row[]} candidates
 * @returns {{name: string, placeOf: (row: Row) => number, scale: object, axis: object} | null}
 */
function stepAxis(run, candidates) {
  const peaks = candidates.map((row) => row.peak_bytes).filter((bytes) => bytes !== null);
  if (!isFlat(peaks)) {
    const [unit, bytes] = Math.max(...peaks) < 2 ** 31 ? ["MiB", 2 ** 20] : ["GiB", 2 ** 30];
    return { name: "memory", placeOf: (row) => row.peak_bytes / bytes,
      scale: { zero: false, padding: 20, domain: { data: "points", field: "x" } },
      axis: { tickCount: 6,
        title: `peak memory on a rank (${unit})${run.has_activations ? "" : ", without activations"}` } };
  }
  const sizes = [...new Set(candidates.map((row) => row.bucket))].filter(Boolean).sort((one, other) => one - other);
  if (sizes.length === 0) return null;
  return { name: "bucket size", placeOf: (row) => row.bucket,
    scale: { type: "log", domain: [sizes[0] / 1.5, sizes[sizes.length - 1] * 1.5] },
    axis: { values: sizes, title: "bucket size", encode: { labels: { update: { text: scaled("size", "value") } } } } };
}

/**
 * Of the candidates with no place on that axis, the default, the pick and the best without overlap are level lines.
 * @param {Run} run @param {Row[]} candidates @returns {Chart | null}
 */
function stepChart(run, candidates) {
  const along = stepAxis(run, candidates);
  if (along === null || isFlat(candidates.map((row) => row.step_us))) return null;
  /** @type {Row[]} */
  const all = candidates.map((row) => ({
    ...row, x: along.placeOf(row), value: row.step_us / 1000,
    lo: (row.final && row.step_us_lo || row.step_us) / 1000, hi: (row.final && row.step_us_hi || row.step_us) / 1000,
    label: [row.default ? "default" : "", row.pick ? "recommended" : ""].filter(Boolean).join(", "),
    description: `step of ${row.setting}: ${row.step_us} us`,
  })).sort((one, other) => one.value - other.value);
  const points = all.filter((point) => point.x > 0).reverse();
  const serial = all.find((point) => point.policy === "no overlap" && point.final);
  /** @type {Row[]} */
  const levels = all.filter((point) => !(point.x > 0) && (point.label || point === serial))
    .map((point, place) => ({ ...point, place, label: point.label || point.policy }));
  const shown = [...points, ...levels];
  const [least, most] = [Math.min(...shown.map((each) => each.lo)), Math.max(...shown.map((each) => each.hi))];
  const room = 0.15 * (most - least) || 0.05 * most;
  const policies = [...new Set(points.map((point) => point.policy))];
  const sizes = [...new Set(points.map((point) => point.bucket))];
  const from = { data: "points" };
  const [x, y, colour] = [scaled("x", "x"), scaled("y", "value"), scaled("colour", "policy")];
  const text = { text: { field: "label" }, fontSize: { value: 11 }, fontWeight: { value: "bold" } };
  return { title: `Step time against ${along.name}, for every setting tried`, sources: [run],
    notes: ["Lower is faster. Hollow points were dropped after a few rounds."],
    draw: (width) => ({
      height: 190,
      data: [{ name: "points", values: points }, { name: "levels", values: levels }],
      scales: [
        { name: "x", range: "width", ...along.scale },
        { name: "y", range: "height", zero: false, domain: [Math.max(0, least - room), most + room] },
        { name: "size", type: "ordinal", domain: sizes, range: sizes.map(formatBytes) },
        { name: "colour", type: "ordinal", domain: policies, range: COLOURS },
        { name: "shape", type: "ordinal", domain: policies, range: SHAPES },
      ],
      axes: [
        { orient: "bottom", scale: "x", labelOverlap: true, labelSeparation: 6, ...along.axis },
        { orient: "left", scale: "y", grid: true, tickCount: 5, title: "step (ms)" },
      ],
      legends: legend(policies, width, { fill: "colour", shape: "shape" }),
      marks: [
        { type: "rule", from: { data: "levels" }, encode: { update: {
          x: { value: 0 }, x2: { signal: "width" }, y, stroke: { value: "#555" }, strokeDash: { value: [4, 4] },
          ...DESCRIBED } } },
        // Side by side, since two often have the same height.
        { type: "text", from: { data: "levels" }, aria: false, encode: { update: {
          x: { signal: "6 + datum.place * width / 2.6" }, y, dy: { value: -4 }, ...text } } },
        { type: "rule", from, aria: false, encode: { update: {
          x, y: scaled("y", "lo"), y2: scaled("y", "hi"), stroke: colour, strokeWidth: { value: 2 } } } },
        { type: "symbol", from, encode: { update: {
          x, y, stroke: colour, fill: { signal: "datum.final ? scale('colour', datum.policy) : 'transparent'" },
          shape: scaled("shape", "policy"), size: { value: 60 }, ...DESCRIBED } } },
        pickRing(x, y),
        // One above its point and one below, since they are often neighbours.
        { type: "text", name: "named", from, aria: false, encode: { update: {
          x, y, dy: { signal: "datum.pick ? 20 : -8" }, ...text,
          align: { signal: "scale('x', datum.x) < width / 2 ? 'left' : 'right'" } } } },
      ],
    }) };
}

/**
 * The nights of one host by date, or several hosts by time.
 * @param {Run[]} folders @returns {Chart | null}
 */
function trendChart(folders) {
  const oneHost = folders.every((run) => run.host === folders[0].host);
  const points = folders.filter((run) => run.relative_time !== null)
    .sort((one, other) => oneHost ? one.created.localeCompare(other.created) : other.relative_time - one.relative_time)
    .map((run) => ({ folder: run.folder, value: run.relative_time, outlier: run.outlier,
      description: `${run.folder} (${run.host}, ${run.created}): ${run.relative_time}` }));
  if (points.length < 3 || isFlat(points.map((point) => point.value))) return null;
  const at = { x: scaled("x", "folder"), y: scaled("y", "value") };
  const from = { data: "points" };
  return { title: oneHost ? "Time of each run, by date" : "Time of each run, the slowest first", sources: folders,
    notes: points.some((point) => point.outlier) ? ["Squares stand apart from the others."] : [],
    draw: () => ({
      height: 160,
      data: [{ name: "points", values: points }],
      scales: [
        { name: "x", type: "point", range: "width", padding: 0.5, domain: points.map((point) => point.folder) },
        { name: "y", range: "height", nice: true, domain: { data: "points", field: "value" } },
      ],
      axes: [
        { orient: "bottom", scale: "x", labelAngle: -45, labelAlign: "right", labelLimit: 140,
          labelOverlap: points.length > 30 },
        { orient: "left", scale: "y", grid: true, tickCount: 5, title: "time (1 is the typical run)" },
      ],
      marks: [
        { type: "line", from, aria: false, encode: { update: {
          ...at, stroke: { value: COLOURS[0] }, strokeWidth: { value: oneHost ? 1.5 : 0 } } } },
        { type: "symbol", from, encode: { update: {
          ...at, size: { value: 80 }, shape: { signal: "datum.outlier ? 'square' : 'circle'" },
          fill: { signal: `datum.outlier ? '${COLOURS[1]}' : '${COLOURS[0]}'` }, ...DESCRIBED } } },
      ],
    }) };
}
