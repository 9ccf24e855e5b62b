// The charts, as Vega specifications. Users' text reaches them only as data, never as an expression.
/* exported hasCharts, chartFigure, sweepChart, timelineChart, profileChart, trendChart, pickRing, formatBytes, frame,
   MOST_LINES */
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
      anchor: "start", fontSize: 14, subtitleFontSize: 11, subtitleColor: "#555", offset: 10, limit: 620 },
    config: {
      axis: { labelFontSize: 11, titleFontSize: 11, titleFontWeight: "normal", gridColor: "#eee", labelLimit: 420 },
      legend: { labelFontSize: 11, labelLimit: 460 },
    },
  };
}

/**
 * A ring round the points that are a pick.
 * @param {object} x @param {object} y @returns {object}
 */
function pickRing(x, y) {
  return { type: "symbol", name: "picks", from: { data: "points" }, aria: false, encode: { enter: {
    x, y, size: { signal: "datum.pick ? 330 : 0" }, fill: { value: "transparent" }, stroke: { value: "#000" } } } };
}

/**
 * One figure against one axis. `domain` is that figure's range on the whole page, so that charts can be compared.
 * @param {Panel} panel @param {Figure} figure @param {[number, number]} domain @returns {object | null}
 */
function sweepChart({ axis, setting, dots }, { column, title, unit, divisor }, [least, most]) {
  const points = dots.filter(({ row }) => row[column] !== null).map(({ row, line, place }) => {
    /** @type {(suffix: string) => number} */
    const end = (suffix) => (typeof row[column + suffix] === "number" ? row[column + suffix] : row[column]) / divisor;
    return { line, x: place[axis], order: axis === "size" ? row.size_bytes : 0, value: end(""), lo: end("_lo"),
      hi: end("_hi"), pick: row.pick === "yes", description: `${column} of ${line} at ${place[axis]}: ${row[column]}` };
  }).sort((one, other) => one.order - other.order);
  if (points.length === 0) return null;
  // Or one wide interval would flatten every line.
  const logarithmic = least > 0 && most > 12 * least;
  const logTicks = [-3, -2, -1, 0, 1, 2, 3, 4].flatMap((power) => [10 ** power, 3 * 10 ** power]);
  const labels = [...new Set(dots.map((dot) => dot.line))];
  const places = [...new Set(points.map((point) => point.x))];
  /** @type {(name: string, range: unknown[]) => object} */
  const byLine = (name, range) => ({ name, type: "ordinal", domain: labels, range });
  /** @type {(scale: string, field: string) => object} */
  const scaled = (scale, field) => ({ scale, field });
  const x = scaled("x", "x");
  const y = scaled("y", "value");
  const colour = scaled("colour", "line");
  const from = { data: "line" };
  // A line between two algorithms would suggest something between them.
  const isQuantity = places.every((place) => /^([0-9]|auto$)/.test(place));
  const hasPick = points.some((point) => point.pick);
  return {
    ...frame(title, dots.map((dot) => dot.run), setting),
    width: 470,
    height: 200,
    data: [{ name: "points", values: points }],
    scales: [
      { name: "x", type: "point", range: "width", padding: 0.5, domain: places },
      { name: "y", type: logarithmic ? "log" : "linear", range: "height", zero: false, nice: !logarithmic,
        domain: [least, most] },
      byLine("colour", COLOURS), byLine("shape", SHAPES), byLine("dash", DASHES),
    ],
    axes: [
      { orient: "bottom", scale: "x", title: axis + (hasPick ? " (ringed: the pick)" : ""), labelOverlap: true },
      { orient: "left", scale: "y", grid: true, title: unit + (logarithmic ? ", log scale" : ""),
        ...(logarithmic ? { values: logTicks, format: "~f" } : { tickCount: 6 }) },
    ],
    legends: [{ fill: "colour", shape: "shape", orient: "bottom", direction: "vertical", symbolStrokeWidth: 0 }],
    marks: [
      { type: "rule", aria: false, encode: { enter: {
        x: { value: 0 }, x2: { signal: "width" }, y: { scale: "y", value: Math.min(Math.max(1, least), most) },
        stroke: { value: "#777" }, strokeWidth: { value: unit.startsWith("ratio") ? 1 : 0 } } } },
      { type: "group", from: { facet: { name: "line", data: "points", groupby: "line" } }, marks: [
        { type: "rule", from, aria: false, encode: { enter: {
          x, y: scaled("y", "lo"), y2: scaled("y", "hi"), stroke: colour, strokeWidth: { value: 2 } } } },
        { type: "line", from, aria: false, encode: { enter: {
          x, y, stroke: colour, strokeDash: scaled("dash", "line"), strokeWidth: { value: isQuantity ? 2 : 0 } } } },
        { type: "symbol", from, encode: { enter: {
          x, y, fill: colour, shape: scaled("shape", "line"), size: { value: 70 },
          description: { field: "description" }, tooltip: { field: "description" } } } },
      ] },
      pickRing(x, y),
    ],
  };
}

/**
 * The nights of one host by date, or several hosts by time.
 * @param {Run[]} folders @returns {object | null}
 */
function trendChart(folders) {
  const oneHost = folders.every((run) => run.host === folders[0].host);
  const points = folders.filter((run) => run.relative_time !== null)
    .sort((one, other) => oneHost ? one.created.localeCompare(other.created) : other.relative_time - one.relative_time)
    .map((run) => ({ folder: run.folder, value: run.relative_time, outlier: run.outlier,
      description: `${run.folder} (${run.host}, ${run.created}): ${run.relative_time}` }));
  if (points.length < 3) return null;
  const at = { x: { scale: "x", field: "folder" }, y: { scale: "y", field: "value" } };
  const from = { data: "points" };
  return {
    ...frame(oneHost ? "Time, by date" : "Time, by host", folders, "Squares stand apart from the others."),
    width: 1000,
    height: 160,
    data: [{ name: "points", values: points }],
    scales: [
      { name: "x", type: "point", range: "width", padding: 0.5, domain: points.map((point) => point.folder) },
      { name: "y", range: "height", nice: true, domain: { data: "points", field: "value" } },
    ],
    axes: [
      { orient: "bottom", scale: "x", labelAngle: -30, labelAlign: "right", labelLimit: 200 },
      { orient: "left", scale: "y", grid: true, tickCount: 5, title: "over the typical folder's" },
    ],
    marks: [
      { type: "line", from, aria: false, encode: { enter: {
        ...at, stroke: { value: COLOURS[0] }, strokeWidth: { value: oneHost ? 1.5 : 0 } } } },
      { type: "symbol", from, encode: { enter: {
        ...at, size: { value: 80 }, shape: { signal: "datum.outlier ? 'square' : 'circle'" },
        fill: { signal: `datum.outlier ? '${COLOURS[1]}' : '${COLOURS[0]}'` },
        description: { field: "description" }, tooltip: { field: "description" } } } },
    ],
  };
}

/** @param {Run} run @param {Round} round @returns {object} */
function timelineChart(run, round) {
  /** @type {[string, string, number | null][]} */
  const alone = [["compute alone", "compute", round.compute_us], ["comm alone", "comm", round.comm_us],
    ["serial", "serial", round.serial_us]];
  const bars = [
    ...alone.flatMap(([lane, kind, end]) =>
      end === null ? [] : [{ lane, kind, begin: 0, end: end / 1000, opacity: 1 }]),
    ...round.bars.map(([kind, begin, end], index) =>
      ({ lane: `overlapped: ${kind}`, kind, begin: begin / 1000, end: end / 1000, opacity: index % 2 ? 0.6 : 1 })),
  ];
  return { ...frame(round.work, [run], round.setting), ...barsChart(bars, 30) };
}

/** @param {Stretch[]} stretches @returns {object} */
function profileChart(stretches) {
  const namesRepeat = new Set(stretches.map(({ gpu }) => gpu)).size < stretches.length;
  const bars = stretches.flatMap(({ gpu, file, bars: own }) => own.map(([kind, begin, end, opacity]) =>
    ({ lane: `${namesRepeat ? `${file}, ` : ""}${gpu}: ${kind}`, kind, opacity,
      begin: begin / 1000, end: end / 1000 })));
  const source = `From the profile ${stretches[0].file}${stretches.length > 1 ? " and others" : ""}`;
  return { ...frame(stretches[0].name, [], source), ...barsChart(bars, stretches.length > 2 ? 16 : 30), width: 860 };
}

/** @param {Row[]} bars @param {number} laneHeight @returns {object} */
function barsChart(bars, laneHeight) {
  const lanes = [...new Set(bars.map((bar) => bar.lane))];
  return {
    width: 960,
    height: laneHeight * lanes.length,
    data: [{ name: "bars", values: bars }],
    scales: [
      { name: "x", range: "width", domain: { data: "bars", field: "end" } },
      { name: "y", type: "band", range: "height", domain: lanes, padding: 0.2 },
      { name: "colour", type: "ordinal", domain: ["compute", "comm", "load", "serial", "exposed"],
        range: [...COLOURS.slice(0, 3), "#999", "#000"] },
    ],
    axes: [
      { orient: "bottom", scale: "x", title: "ms from the start" },
      { orient: "left", scale: "y", domain: false, ticks: false, labelPadding: 6 },
    ],
    marks: [{ type: "rect", from: { data: "bars" }, aria: false, encode: { enter: {
      x: { scale: "x", field: "begin" },
      width: { signal: "max(0.5, scale('x', datum.end) - scale('x', datum.begin))" },
      y: { scale: "y", field: "lane" }, height: { scale: "y", band: 1 },
      fill: { scale: "colour", field: "kind" }, fillOpacity: { field: "opacity" } } } }],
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
