// The charts, as Vega specifications. Users' text reaches them only as data, never as an expression.
/* exported hasCharts, chartFigure, ratioChart, heatMap, timelineChart, formatBytes, frame, MOST_LINES */
/* global vegaModules */
"use strict";

// Okabe and Ito's colours. Shapes and dashes repeat them, for print.
const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"];
const SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down"];
const DASHES = [[1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 4], [12, 3]];
const MOST_LINES = COLOURS.length;
const hasCharts = "vega-view" in vegaModules;

/** @type {Record<string, object>} */
const loadedModules = {};

/** @param {string} name @returns {any} */
function vega(name) {
  if (!(name in loadedModules)) {
    loadedModules[name] = {};
    vegaModules[name](loadedModules[name], {}, vega);
  }
  return loadedModules[name];
}

/** @param {number} bytes @returns {string} */
function formatBytes(bytes) {
  const power = [3, 2, 1, 0].find((each) => bytes % 1024 ** each === 0) || 0;
  return `${bytes / 1024 ** power}${["", "K", "M", "G"][power]}`;
}

/**
 * A saved chart must still say where its figures came from.
 * @param {string} text @param {Run[]} sources @param {string} setting @returns {object}
 */
function frame(text, sources, setting) {
  const origins = sources.map((run) =>
    `${run.simulated ? "simulated" : run.backend} back end, ${run.ranks} x ${run.processor}`);
  return {
    background: "white",
    padding: 6,
    title: { text, subtitle: [setting, ...new Set(origins)].filter(Boolean),
      anchor: "start", fontSize: 14, subtitleFontSize: 11, subtitleColor: "#555", offset: 10, limit: 520 },
    config: {
      axis: { labelFontSize: 11, titleFontSize: 11, titleFontWeight: "normal", gridColor: "#eee", labelLimit: 420 },
      legend: { labelFontSize: 11, labelLimit: 460 },
    },
  };
}

/** @param {Line[]} lines @param {string} column @returns {Row[]} */
function pointsOf(lines, column) {
  return lines.flatMap(({ label, series }) => series.cases
    .filter((row) => row[column] !== null)
    .sort((one, other) => one.size_bytes - other.size_bytes)
    .map((row) => ({
      line: label,
      size: row.size_bytes,
      sizeLabel: formatBytes(row.size_bytes),
      value: row[column],
      lo: row[`${column}_lo`] === null ? row[column] : row[`${column}_lo`],
      hi: row[`${column}_hi`] === null ? row[column] : row[`${column}_hi`],
      alone: series.cases.length === 1,
      description: `${column} of ${label} at ${formatBytes(row.size_bytes)}: ${row[column]}`,
    })));
}

/** @param {Line[]} lines @param {string} column @param {string} text @returns {object | null} */
function ratioChart(lines, column, text) {
  const points = pointsOf(lines, column);
  if (points.length === 0) return null;
  const sizes = [...new Set(points.map((point) => point.size))].sort((one, other) => one - other);
  const least = Math.min(0.95, ...points.map((point) => point.lo));
  const most = Math.max(1.05, ...points.map((point) => point.hi));
  // Or one wide interval would flatten every line.
  const logarithmic = most > 12 * least;
  const logTicks = [-3, -2, -1, 0, 1, 2, 3, 4].flatMap((power) => [10 ** power, 3 * 10 ** power]);
  const labels = lines.map((line) => line.label);
  /** @type {(name: string, range: unknown[]) => object} */
  const byLine = (name, range) => ({ name, type: "ordinal", domain: labels, range });
  /** @type {(scale: string, field: string) => object} */
  const scaled = (scale, field) => ({ scale, field });
  const x = scaled("x", "size");
  const span = { x, y: scaled("y", "lo"), y2: scaled("y", "hi") };
  const colour = scaled("colour", "line");
  const from = { data: "line" };
  return {
    ...frame(text, lines.map((line) => line.run), lines[0].series.setting),
    width: 470,
    height: 230,
    data: [{ name: "points", values: points }],
    scales: [
      { name: "x", type: "log", range: "width", domain: [sizes[0] / 1.3, sizes[sizes.length - 1] * 1.3] },
      { name: "y", type: logarithmic ? "log" : "linear", range: "height", zero: false, nice: !logarithmic,
        domain: [least, most] },
      { name: "sizeLabel", type: "ordinal", domain: sizes, range: sizes.map(formatBytes) },
      byLine("colour", COLOURS), byLine("shape", SHAPES), byLine("dash", DASHES),
    ],
    axes: [
      { orient: "bottom", scale: "x", values: sizes, title: "message size (bytes)", labelOverlap: true,
        encode: { labels: { update: { text: scaled("sizeLabel", "value") } } } },
      { orient: "left", scale: "y", grid: true, title: `median and 95% interval${logarithmic ? ", log scale" : ""}`,
        ...(logarithmic ? { values: logTicks, format: "~f" } : { tickCount: 6 }) },
    ],
    legends: [{ fill: "colour", shape: "shape", orient: "bottom", direction: "vertical", symbolStrokeWidth: 0 }],
    marks: [
      { type: "rule", aria: false, encode: { enter: {
        x: { value: 0 }, x2: { signal: "width" }, y: { scale: "y", value: 1 }, stroke: { value: "#777" } } } },
      { type: "group", from: { facet: { name: "line", data: "points", groupby: "line" } }, marks: [
        { type: "area", from, aria: false, encode: { enter: { ...span, fill: colour, fillOpacity: { value: 0.13 } } } },
        { type: "rule", from, aria: false, encode: { enter: {
          ...span, stroke: colour, strokeWidth: { signal: "datum.alone ? 2 : 0" } } } },
        { type: "line", from, aria: false, encode: { enter: {
          x, y: scaled("y", "value"), stroke: colour, strokeDash: scaled("dash", "line") } } },
        { type: "symbol", from, encode: { enter: {
          x, y: scaled("y", "value"), fill: colour, shape: scaled("shape", "line"), size: { value: 70 },
          description: { field: "description" }, tooltip: { field: "description" } } } },
      ] },
    ],
  };
}

/** @param {Line[]} lines @returns {object | null} */
function heatMap(lines) {
  const points = pointsOf(lines, "compute_slowdown").sort((one, other) => one.size - other.size);
  if (points.length === 0) return null;
  const sizes = [...new Set(points.map((point) => point.sizeLabel))];
  const worst = Math.max(1.5, ...points.map((point) => point.value));
  const from = { data: "points" };
  return {
    ...frame("Compute slowdown by kernel and size", lines.map((line) => line.run), lines[0].series.setting),
    width: 60 * sizes.length,
    height: 28 * lines.length,
    data: [{ name: "points", values: points }],
    scales: [
      { name: "x", type: "band", range: "width", domain: sizes, padding: 0.04 },
      { name: "y", type: "band", range: "height", domain: lines.map((line) => line.label), padding: 0.08 },
      { name: "heat", domain: [1, worst], zero: false, clamp: true, range: ["#f3f7fb", "#08457e"] },
    ],
    axes: [
      { orient: "bottom", scale: "x", domain: false, ticks: false, labelPadding: 4, title: "message size (bytes)" },
      { orient: "left", scale: "y", domain: false, ticks: false, labelPadding: 6 },
    ],
    marks: [
      { type: "rect", from, aria: false, encode: { enter: {
        x: { scale: "x", field: "sizeLabel" }, width: { scale: "x", band: 1 },
        y: { scale: "y", field: "line" }, height: { scale: "y", band: 1 },
        fill: { scale: "heat", field: "value" } } } },
      { type: "text", from, encode: { enter: {
        x: { scale: "x", field: "sizeLabel", band: 0.5 }, y: { scale: "y", field: "line", band: 0.5 },
        align: { value: "center" }, baseline: { value: "middle" }, fontSize: { value: 12 },
        text: { signal: "format(datum.value, '.2f')" }, description: { field: "description" },
        fill: { signal: `datum.value > ${1 + 0.6 * (worst - 1)} ? 'white' : 'black'` } } } },
    ],
  };
}

/** @param {Round} round @returns {object} */
function timelineChart({ run, title, setting, timeline }) {
  const bars = timeline.bars.map(([lane, begin, end], index) =>
    ({ lane, begin: begin / 1000, end: end / 1000, opacity: index % 2 ? 0.6 : 1 }));
  const lanes = [...new Set(bars.map((bar) => bar.lane))];
  return {
    ...frame(title, [run], setting),
    width: 1000,
    height: 34 * lanes.length,
    data: [{ name: "bars", values: bars }],
    scales: [
      { name: "x", range: "width", domain: { data: "bars", field: "end" } },
      { name: "y", type: "band", range: "height", domain: lanes, padding: 0.2 },
      { name: "colour", type: "ordinal", domain: ["compute", "comm", "load"], range: COLOURS },
    ],
    axes: [
      { orient: "bottom", scale: "x", title: "ms from the start of the overlap arm" },
      { orient: "left", scale: "y", domain: false, ticks: false, labelPadding: 6 },
    ],
    marks: [{ type: "rect", from: { data: "bars" }, aria: false, encode: { enter: {
      x: { scale: "x", field: "begin" },
      width: { signal: "max(0.5, scale('x', datum.end) - scale('x', datum.begin))" },
      y: { scale: "y", field: "lane" }, height: { scale: "y", band: 1 },
      fill: { scale: "colour", field: "lane" }, fillOpacity: { field: "opacity" } } } }],
  };
}

/** @param {object} specification @returns {HTMLElement} */
function chartFigure(specification) {
  Object.assign(vega("vega-dataflow").transforms,
    vega("vega-transforms"), vega("vega-view-transforms"), vega("vega-encode"));
  const figure = document.createElement("figure");
  const container = figure.appendChild(document.createElement("div"));
  const view = new (vega("vega-view").View)(vega("vega-parser").parse(specification), { renderer: "svg", container });
  view.runAsync();
  const save = figure.appendChild(document.createElement("button"));
  save.textContent = "Save as SVG";
  save.addEventListener("click", async () => {
    const link = document.createElement("a");
    link.href = `data:image/svg+xml,${encodeURIComponent(await view.toSVG())}`;
    link.download = "overlap-bench.svg";
    link.click();
  });
  return figure;
}
