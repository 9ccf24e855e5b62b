// The charts of `explain` and `tune`.
/* exported causesChart, stepChart */
/* global COLOURS, SHAPES, MOST_LINES, frame, formatBytes, pickRing */
"use strict";

/** @param {Run} run @param {Explanation} explanation @returns {object | null} */
function causesChart(run, { causes }) {
  if (causes.length === 0) return null;
  /** @type {(label: string, row: Row, column: string, kind: string) => Row} */
  const point = (label, row, column, kind) => ({
    label, kind, value: row[column], lo: row[`${column}_lo`] || row[column], hi: row[`${column}_hi`] || row[column],
    description: `${label}: ${row[column]}`,
  });
  /** @param {Row} row */
  const kindOf = (row) => (["reproduces", "partly"].includes(row.verdict) ? "named" : "cleared");
  const points = [point("the real collective", causes[0], "real_slowdown", "real"),
    ...causes.filter((row) => row.compute_slowdown !== null).map((row) =>
      point(`${row.cause} (${row.verdict})`, row, "compute_slowdown", kindOf(row)))];
  const kinds = ["real", "named", "cleared"];
  const from = { data: "points" };
  const y = { scale: "y", field: "label" };
  const colour = { scale: "colour", field: "kind" };
  return {
    ...frame("Compute slowdown by each cause alone (1 is no slowdown)", [run], causes[0].case),
    width: 520,
    height: 30 * points.length,
    data: [{ name: "points", values: points }],
    scales: [
      { name: "x", range: "width", zero: false, nice: true,
        domain: [Math.min(0.95, ...points.map((each) => each.lo)),
          Math.max(1.05, ...points.map((each) => each.hi))] },
      { name: "y", type: "point", range: "height", padding: 0.6, domain: points.map((each) => each.label) },
      { name: "colour", type: "ordinal", domain: kinds, range: ["#000", COLOURS[1], COLOURS[0]] },
      { name: "shape", type: "ordinal", domain: kinds, range: ["diamond", "square", "circle"] },
    ],
    axes: [
      { orient: "bottom", scale: "x", grid: true, tickCount: 8, title: "median and 95% interval" },
      { orient: "left", scale: "y", domain: false, ticks: false, labelPadding: 8 },
    ],
    marks: [
      ...[1, points[0].value].map((value) => ({ type: "rule", aria: false, encode: { enter: {
        x: { scale: "x", value }, y: { value: 0 }, y2: { signal: "height" }, stroke: { value: "#777" },
        strokeDash: { value: value === 1 ? [1, 0] : [4, 4] } } } })),
      { type: "rule", from, aria: false, encode: { enter: {
        y, x: { scale: "x", field: "lo" }, x2: { scale: "x", field: "hi" },
        stroke: colour, strokeWidth: { value: 2 } } } },
      { type: "symbol", from, encode: { enter: {
        y, x: { scale: "x", field: "value" }, fill: colour, shape: { scale: "shape", field: "kind" },
        size: { value: 110 }, description: { field: "description" }, tooltip: { field: "description" } } } },
    ],
  };
}

/**
 * Candidates that have no bucket size of their own, such as serial and the defaults, are level lines.
 * @param {Run[]} tuned @returns {object | null}
 */
function stepChart(tuned) {
  const all = tuned.flatMap((run) => (run.tuning ? run.tuning.candidates : []).map((row) => {
    const prefix = tuned.length > 1 ? `${run.name}: ` : "";
    return {
      line: prefix + row.line, setting: prefix + row.setting, size: row.bucket, final: row.final, pick: row.pick,
      value: row.step_us / 1000, lo: (row.step_us_lo || row.step_us) / 1000, hi: (row.step_us_hi || row.step_us) / 1000,
      description: `step of ${prefix}${row.setting}: ${row.step_us}`,
    };
  }));
  const sized = all.filter((point) => point.size > 0).sort((one, other) => one.value - other.value);
  const labels = [...new Set(sized.map((point) => point.line))].slice(0, MOST_LINES);
  const points = sized.filter((point) => labels.includes(point.line)).sort((one, other) => one.size - other.size);
  if (points.length === 0) return null;
  const levels = all.filter((point) => point.size === 0 && point.final).sort((one, other) => other.value - one.value)
    .map((point, place) => ({ ...point, place }));
  const sizes = [...new Set(points.map((point) => point.size))];
  const shown = [...points, ...levels];
  const from = { data: "line" };
  const x = { scale: "x", field: "size" };
  const y = { scale: "y", field: "value" };
  const colour = { scale: "colour", field: "line" };
  return {
    ...frame("Step time against bucket size", tuned,
      "Filled: finalists, with 95% intervals. Hollow: a few rounds of the race. Ringed: the pick."),
    width: 720,
    height: 280,
    data: [{ name: "points", values: points }, { name: "levels", values: levels }],
    scales: [
      { name: "x", type: "log", range: "width", domain: [sizes[0] / 1.3, sizes[sizes.length - 1] * 1.3] },
      { name: "y", range: "height", zero: false, nice: true,
        domain: [0.97 * Math.min(...shown.map((point) => point.lo)),
          1.03 * Math.max(...shown.map((point) => point.hi))] },
      { name: "sizeLabel", type: "ordinal", domain: sizes, range: sizes.map(formatBytes) },
      { name: "colour", type: "ordinal", domain: labels, range: COLOURS },
      { name: "shape", type: "ordinal", domain: labels, range: SHAPES },
    ],
    axes: [
      { orient: "bottom", scale: "x", values: sizes, title: "bucket size (bytes)", labelOverlap: true,
        encode: { labels: { update: { text: { scale: "sizeLabel", field: "value" } } } } },
      { orient: "left", scale: "y", grid: true, tickCount: 6, title: "step (ms)" },
    ],
    legends: [{ fill: "colour", shape: "shape", orient: "bottom", direction: "vertical", symbolStrokeWidth: 0 }],
    marks: [
      { type: "rule", from: { data: "levels" }, encode: { enter: {
        x: { value: 0 }, x2: { signal: "width" }, y, stroke: { value: "#555" }, strokeDash: { value: [4, 4] },
        description: { field: "description" } } } },
      // Side by side, since serial and a default often have the same height.
      { type: "text", from: { data: "levels" }, aria: false, encode: { enter: {
        x: { signal: "6 + 150 * (datum.place % 4)" }, y, dy: { value: -4 }, text: { field: "setting" },
        limit: { value: 145 }, fill: { value: "#333" }, fontSize: { value: 11 } } } },
      { type: "group", from: { facet: { name: "line", data: "points", groupby: "line" } }, marks: [
        { type: "line", from, aria: false, encode: { enter: { x, y, stroke: colour, strokeWidth: { value: 1.2 } } } },
        { type: "rule", from, aria: false, encode: { enter: {
          x, y: { scale: "y", field: "lo" }, y2: { scale: "y", field: "hi" }, stroke: colour,
          strokeWidth: { signal: "datum.final ? 2 : 0" } } } },
        { type: "symbol", from, encode: { enter: {
          x, y, stroke: colour, fill: { signal: "datum.final ? scale('colour', datum.line) : 'white'" },
          shape: { scale: "shape", field: "line" }, size: { value: 70 },
          description: { field: "description" }, tooltip: { field: "description" } } } },
      ] },
      pickRing(x, y),
    ],
  };
}
