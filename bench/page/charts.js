// What all charts share. They are Vega specifications, which users' text reaches only as data, never as an expression.
/* exported COLOURS, SHAPES, DASHES, MOST_LINES, hasCharts, formatBytes, scaled, pickRing, legend, isFlat, addChart,
   addChosenChart */
/* global vegaModules, add */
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
  const power = [3, 2, 1].find((each) => bytes >= 1024 ** each) || 0;
  return `${Number((bytes / 1024 ** power).toPrecision(4))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {string} scale @param {string} field @returns {object} */
function scaled(scale, field) {
  return { scale, field };
}

/**
 * Differences under 3% would be drawn as large as any others, and nobody acts on them.
 * @param {number[]} values @returns {boolean}
 */
function isFlat(values) {
  return values.length < 2 || Math.max(...values) <= 1.03 * Math.min(...values);
}

/**
 * A ring round the points that are recommended.
 * @param {object} x @param {object} y @returns {object}
 */
function pickRing(x, y) {
  return { type: "symbol", name: "picks", from: { data: "points" }, aria: false, encode: { update: {
    x, y, size: { signal: "datum.pick ? 330 : 0" }, fill: { value: "transparent" }, stroke: { value: "#000" } } } };
}

/**
 * In one row where that fits. One entry needs no legend.
 * @param {string[]} labels @param {number} width @param {object} scales @returns {object[]}
 */
function legend(labels, width, scales) {
  const entry = 32 + 6 * Math.max(...labels.map((label) => label.length));
  const inOneRow = 32 * labels.length + 6 * labels.join("").length < width;
  return labels.length < 2 ? [] : [{ ...scales, orient: "bottom", direction: "horizontal", symbolStrokeWidth: 0,
    columns: inOneRow ? labels.length : Math.max(1, Math.floor(width / entry)), labelLimit: width - 30, offset: 8 }];
}

/**
 * Vega wraps no text.
 * @param {string} text @param {number} letters @returns {string[]}
 */
function wrapped(text, letters) {
  /** @type {string[]} */
  const lines = [];
  for (const word of text.split(" ")) {
    const last = lines.length - 1;
    if (last >= 0 && lines[last].length + word.length < letters) lines[last] += ` ${word}`;
    else lines.push(word);
  }
  return lines;
}

/**
 * A saved chart must still say where its figures came from.
 * @param {Chart} chart @param {number} width @returns {object}
 */
function specificationOf({ title, notes, sources, draw }, width) {
  const origins = sources.map((run) =>
    `${run.simulated ? "simulated" : run.backend} back end, ${run.ranks} x ${run.processor}`);
  const subtitle = [...notes, [...new Set(origins)].join("; ")].filter(Boolean);
  const inside = width - 12;
  return {
    background: "white",
    padding: 6,
    width: inside,
    autosize: "fit-x",
    title: { text: wrapped(title, inside / 8.4), subtitle: subtitle.flatMap((line) => wrapped(line, inside / 5.7)),
      anchor: "start", fontSize: 14, subtitleFontSize: 11, subtitleColor: "#555", offset: 8, limit: inside },
    config: {
      axis: { labelFontSize: 11, titleFontSize: 11, titleFontWeight: "normal", gridColor: "#eee",
        labelLimit: 0.45 * inside },
      legend: { labelFontSize: 11, layout: { bottom: { frame: "bounds" } } },
    },
    ...draw(inside),
  };
}

/**
 * As wide as its place, so that a narrow screen does not shrink its text.
 * @param {Element} parent @param {Chart | null} chart
 */
function addChart(parent, chart) {
  if (chart === null) return;
  Object.assign(vega("vega-dataflow").transforms,
    vega("vega-transforms"), vega("vega-view-transforms"), vega("vega-encode"));
  const figure = add(parent, "figure");
  const parsed = vega("vega-parser").parse(specificationOf(chart, Math.max(300, figure.clientWidth)));
  const view = new (vega("vega-view").View)(parsed, { renderer: "svg", container: add(figure, "div") });
  view.runAsync();
  add(figure, "button", "Save as SVG").addEventListener("click", async () => {
    const link = document.createElement("a");
    link.href = `data:image/svg+xml,${encodeURIComponent(await view.toSVG())}`;
    link.download = "overlap-bench.svg";
    link.click();
  });
}

/** @param {Element} parent @param {string} label @param {string[]} options @param {(index: number) => Chart} chartOf */
function addChosenChart(parent, label, options, chartOf) {
  if (options.length < 2) {
    if (options.length === 1) addChart(parent, chartOf(0));
    return;
  }
  const choice = /** @type {HTMLSelectElement} */ (add(parent, "select"));
  choice.setAttribute("aria-label", label);
  for (const option of options) add(choice, "option", option);
  const holder = add(parent, "div");
  const draw = () => {
    holder.replaceChildren();
    addChart(holder, chartOf(choice.selectedIndex));
  };
  choice.addEventListener("change", draw);
  draw();
}
