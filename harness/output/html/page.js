// Lays out the page. Everything that a user wrote goes in as text, never as markup.
/* global hasCharts, chartFigure, ratioChart, heatMap, timelineChart, causesChart, stepChart, formatBytes, MOST_LINES */
"use strict";

/** @type {Run[]} */
const runs = JSON.parse((document.getElementById("data") || document.body).textContent || "");
const main = document.querySelector("main") || document.body;

/** @type {Line[]} */
const allLines = runs.flatMap((run) => run.series.map((series) =>
  ({ run, series, label: named(run, series.kernel || "no compute") })));

/** @param {Run} run @param {string} text @returns {string} */
function named(run, text) {
  return runs.length > 1 ? `${run.name}: ${text}` : text;
}

/** @param {Element} parent @param {string} tag @returns {HTMLElement} */
function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

/** @param {Element} parent @param {object | null} specification */
function addChart(parent, specification) {
  if (specification !== null) parent.appendChild(chartFigure(specification));
}

function addConclusions() {
  for (const run of runs) {
    add(main, "p", named(run, run.title));
    for (const note of run.notes) add(main, "p", note, "aside");
  }
  add(main, "h2", "Conclusions");
  for (const { run, series } of allLines) {
    add(main, "h3", named(run, series.heading));
    add(main, "p", (run.explanation || series).conclusion || "Not measured.");
    add(main, "p", series.remarks.join("; "), "aside");
  }
  for (const run of runs) {
    if (run.tuning === null) continue;
    add(main, "h3", named(run, run.tuning.model));
    add(main, "p", run.tuning.conclusion);
    if (run.tuning.paste.length > 0) add(main, "pre", run.tuning.paste.join("\n"));
    for (const remark of run.tuning.remarks) add(main, "p", remark, "aside");
  }
}

/** @param {Run} run @param {Explanation} explanation */
function addCauses(run, explanation) {
  add(main, "h2", named(run, "Causes"));
  if (hasCharts) addChart(main, causesChart(run, explanation));
  addTable([
    { name: "cause", key: "cause" }, { name: "verdict", key: "verdict" },
    ratioColumn("compute slowdown", "compute_slowdown"), timeColumn("lost", "compute_lost_us"),
    { name: "load asked for", key: "load" }, loadColumn("achieved"), { name: "detail", key: "detail" },
  ], explanation.causes);
  for (const { cause, remedy, command } of explanation.causes.filter((row) => row.remedy)) {
    add(main, "h3", `Remedy for ${cause}`);
    add(main, "p", `${remedy} To test it:`);
    add(main, "pre", command);
  }
}

/** @param {Run[]} tuned */
function addSearches(tuned) {
  add(main, "h2", "Against bucket size");
  if (hasCharts) addChart(main, stepChart(tuned));
  addTable([
    { name: "setting", key: "setting" }, { name: "run", key: "run" }, { name: "verdict", key: "verdict" },
    { name: "buckets", key: "buckets", number: true }, timeColumn("step", "step_us"),
    ratioColumn("gain over serial", "gain_over_serial"), ratioColumn("gain over default", "gain_over_default"),
    timeColumn("exposed", "exposed_comm_us"), ratioColumn("compute slowdown", "compute_slowdown"),
    { name: "flags", key: "flags" },
  ], tuned.flatMap((run) => (run.tuning ? run.tuning.finalists : []).map((row) =>
    ({ ...row, run: runs.length > 1 ? run.name : "" }))));
}

/** @param {Element} parent @param {Line[]} lines */
function addChartsOf(parent, lines) {
  const { compute, collective, load } = lines[0].series.cases[0];
  for (let first = 0; first < lines.length; first += MOST_LINES) {
    const some = lines.slice(first, first + MOST_LINES);
    const charts = add(parent, "div", "", "charts");
    addChart(charts, ratioChart(some, "compute_slowdown", "Compute slowdown (1 is unharmed)"));
    if (compute !== "none" && collective !== "none") {
      const meaning = load === "none" ? "above 1, overlap pays" : "which runs without the load";
      addChart(charts, ratioChart(some, "speedup", `Speed-up over serial (${meaning})`));
    }
    addChart(charts, ratioChart(some, "comm_slowdown", "Collective slowdown (1 is unharmed)"));
    if (first + MOST_LINES >= lines.length) addChart(charts, heatMap(lines));
  }
}

/**
 * Series that differ only in their kernel or their run share charts.
 * @param {Line[]} measured
 */
function addSweeps(measured) {
  add(main, "h2", "Against message size");
  const settings = [...new Set(measured.map((line) => line.series.setting))];
  settings.forEach((setting, index) => {
    const details = /** @type {HTMLDetailsElement} */ (add(main, "details"));
    add(details, "summary", setting || "compute alone");
    const draw = () => addChartsOf(details, measured.filter((line) => line.series.setting === setting));
    // A large sweep draws the rest when they are opened.
    details.open = index < 12;
    if (details.open) draw();
    else details.addEventListener("toggle", draw, { once: true });
  });
}

/** @returns {Round[]} */
function typicalRounds() {
  const swept = allLines.flatMap(({ run, series, label }) => series.timeline === null ? [] : [{
    run, name: named(run, series.heading), title: `${label} at ${formatBytes(series.timeline.size)}`.trim(),
    setting: series.setting, timeline: series.timeline,
  }]);
  const tuned = runs.flatMap((run) => run.tuning === null || run.tuning.timeline === null ? [] : [{
    run, name: named(run, run.tuning.model), title: run.tuning.finalists.filter((row) => row.pick)[0].setting,
    setting: run.tuning.model, timeline: run.tuning.timeline,
  }]);
  return [...swept, ...tuned].filter(({ timeline }) => timeline.bars.length > 0);
}

function addTimeline() {
  const rounds = typicalRounds();
  if (rounds.length === 0) return;
  add(main, "h2", "A typical round");
  add(main, "p", "Rank 0's overlap arm in the round of median length, at the size that did best. Each bar is one " +
    "launch or layer, from when it could start until it ended.", "aside");
  const choice = /** @type {HTMLSelectElement} */ (add(main, "select"));
  choice.setAttribute("aria-label", "Series");
  for (const { name } of rounds) add(choice, "option", name);
  const holder = add(main, "div");
  const draw = () => {
    holder.replaceChildren();
    addChart(holder, timelineChart(rounds[choice.selectedIndex]));
  };
  choice.addEventListener("change", draw);
  draw();
}

/** @typedef {{name: string, key: string, number?: boolean, show?: (row: Row) => string}} Column */

/** @param {string} name @param {string} key @returns {Column} */
function timeColumn(name, key) {
  return { name: `${name} (ms)`, key, number: true, show: (row) => (row[key] / 1000).toFixed(row[key] < 1000 ? 3 : 2) };
}

/** @param {string} name @param {string} key @returns {Column} */
function ratioColumn(name, key) {
  return { name, key, number: true, show: (row) => row[key].toFixed(2) +
    (row[`${key}_lo`] === null ? "" : ` (${row[`${key}_lo`].toFixed(2)}\u2013${row[`${key}_hi`].toFixed(2)})`) };
}

/** @param {string} name @returns {Column} */
function loadColumn(name) {
  return { name, key: "load_achieved", number: true,
    show: (row) => `${row.load_achieved.toFixed(1)} ${row.load_unit}` };
}

/** @param {Element} body @param {Column[]} columns @param {Row[]} rows */
function fillTable(body, columns, rows) {
  body.replaceChildren();
  for (const row of rows) {
    const line = add(body, "tr");
    for (const { key, number, show } of columns) {
      add(line, "td", row[key] === null ? "" : show ? show(row) : row[key], number ? "number" : "");
    }
  }
}

/** @param {Column[]} everyColumn @param {Row[]} rows @returns {HTMLElement} */
function addTable(everyColumn, rows) {
  const columns = everyColumn.filter(({ key }) => rows.some((row) => row[key] !== null && row[key] !== ""));
  const table = add(add(main, "div", "", "scrolls"), "table");
  const header = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  for (const { name, key, number } of columns) {
    const cell = add(header, "th", "", number ? "number" : "");
    add(cell, "button", name).addEventListener("click", () => {
      const sign = cell.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const each of header.children) each.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((one, other) => Number(one[key] === null) - Number(other[key] === null) ||
        sign * (Number(one[key] > other[key]) - Number(one[key] < other[key])));
      fillTable(body, columns, rows);
    });
  }
  fillTable(body, columns, rows);
  return table;
}

function addCases() {
  add(main, "h2", "Every case");
  /** @type {Row[]} */
  const rows = allLines.flatMap(({ run, series }) => series.cases.map((row) => ({
    ...row,
    run: runs.length > 1 ? run.name : "",
    kernel: series.kernel,
    setting: allLines.every((line) => line.series.setting === series.setting) ? "" : series.setting,
    remark: row.status === "ok" ? row.flags : `${row.status}: ${row.reason}`,
  })));
  /** @type {Column[]} */
  const everyColumn = [
    { name: "kernel", key: "kernel" },
    { name: "size", key: "size_bytes", number: true, show: (row) => formatBytes(row.size_bytes) },
    { name: "run", key: "run" }, { name: "setting", key: "setting" },
    timeColumn("comm", "comm_us"), timeColumn("serial", "serial_us"), timeColumn("overlap", "overlap_us"),
    timeColumn("lost", "compute_lost_us"),
    ratioColumn("compute slowdown", "compute_slowdown"), ratioColumn("comm slowdown", "comm_slowdown"),
    ratioColumn("speed-up", "speedup"),
    loadColumn("load"),
    { name: "flags", key: "remark" },
  ];
  addTable(everyColumn, rows).id = "cases";
  const advice = runs.flatMap((run) => Object.entries(run.flags).map(([flag, text]) => `${flag}: ${text}`));
  for (const text of new Set(advice)) add(main, "p", text, "aside");
}

function addMachines() {
  add(main, "h2", "The machine and the command");
  for (const run of runs) {
    add(main, "h3", `${run.name}, measured ${run.created}`);
    add(main, "pre", run.command);
    const table = add(main, "table");
    for (const [key, value] of Object.entries(run.machine)) {
      const line = add(table, "tr");
      add(line, "th", key);
      add(line, "td", value);
    }
  }
}

addConclusions();
const sweptLines = allLines.filter((line) => line.series.conclusion !== "" && line.run.explanation === null);
if (!hasCharts) add(main, "p", "This overlap-bench was built without Vega (libjs-vega), so there are no charts.");
if (hasCharts && sweptLines.length > 0) addSweeps(sweptLines);
for (const run of runs) {
  if (run.explanation !== null) addCauses(run, run.explanation);
}
if (runs.some((run) => run.tuning !== null)) addSearches(runs.filter((run) => run.tuning !== null));
if (hasCharts) addTimeline();
if (allLines.length > 0) addCases();
addMachines();
