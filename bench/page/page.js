// Lays out the page.
/* global hasCharts, chartFigure, sweepChart, trendChart, timelineChart, causesChart, stepChart, formatBytes,
   profileChart, MOST_LINES, add, addFolded, addBlocks, addTable, timeColumn, ratioColumn, loadColumn */
"use strict";

/** @type {Page} */
const page = JSON.parse((document.getElementById("data") || document.body).textContent || "");
const { runs } = page;
const main = document.querySelector("main") || document.body;
const folders = runs.filter((run, index) => index === 0 || run.folder !== runs[index - 1].folder);
const ranksDiffer = runs.some((run) => run.ranks !== runs[0].ranks);
const sweptAxes = ranksDiffer ? ["ranks", ...page.swept] : page.swept;

/** @type {Dot[]} */
const allDots = runs.flatMap((run) => run.cases.map((row, index) => ({
  run, row, place: { ...run.places[index], size: formatBytes(row.size_bytes), ranks: String(run.ranks) },
  line: (folders.length > 1 ? `${run.folder}: ` : "") + (row.compute === "none" ? "no compute" : row.compute),
})));
const sweptDots = allDots.filter(({ run, row }) => run.explanation === null && row.status === "ok");

const variedAxes = sweptAxes.filter((axis) => sweptDots.some(({ place }) => place[axis] !== sweptDots[0].place[axis]));
const chartedAxes = variedAxes.length > 0 ? variedAxes : ["size"];

const RATIO = { unit: "ratio, with its 95% interval", divisor: 1 };
/** @type {Figure[]} */
const FIGURES = [
  { column: "compute_slowdown", title: "Compute slowdown (1 is no slowdown)", ...RATIO },
  { column: "overlap_us", title: "Overlapped time", unit: "ms", divisor: 1000 },
  { column: "gain_over_serial", title: "Gain over the fastest serial run (above 1, overlap pays)", ...RATIO },
  { column: "comm_slowdown", title: "Collective slowdown (1 is no slowdown)", ...RATIO },
  { column: "busbw_gb_per_s", title: "Bus bandwidth of the collective alone", unit: "GB/s", divisor: 1 },
];

/** @param {Run} run @param {string} text @returns {string} */
function named(run, text) {
  return runs.length > 1 ? `${run.name}: ${text}` : text;
}

/** @param {Element} parent @param {object | null} specification */
function addChart(parent, specification) {
  if (specification !== null) parent.appendChild(chartFigure(specification));
}

/** @param {Dot[]} dots @param {(dot: Dot) => string} keyOf @returns {Map<string, Dot[]>} */
function grouped(dots, keyOf) {
  const groups = new Map();
  for (const dot of dots) {
    if (!groups.has(keyOf(dot))) groups.set(keyOf(dot), []);
    groups.get(keyOf(dot)).push(dot);
  }
  return groups;
}

/** @param {Dot} dot @param {string[]} axes @returns {string} */
function placeText({ place }, axes) {
  return axes.map((axis) => `${axis} ${place[axis]}`).join(", ");
}

/** @param {Figure} figure @returns {[number, number]} */
function sharedDomain({ column, divisor, unit }) {
  const values = sweptDots.flatMap(({ row }) => [row[column], row[`${column}_lo`], row[`${column}_hi`]])
    .filter((value) => typeof value === "number").map((value) => value / divisor);
  if (unit === RATIO.unit) values.push(0.95, 1.05);
  return [0.97 * values.reduce((one, other) => Math.min(one, other), Infinity),
    1.03 * values.reduce((one, other) => Math.max(one, other), 0)];
}

/**
 * The other axes make lines while those are few, and otherwise panels, with the worst slowdown first.
 * @param {string} axis @returns {Panel[]}
 */
function panelsAlong(axis) {
  const others = chartedAxes.filter((each) => each !== axis);
  const spread = sweptDots.map((dot) =>
    ({ ...dot, line: [dot.line, placeText(dot, others)].filter(Boolean).join(", ") }));
  const groups = grouped(spread, (dot) => dot.line).size <= MOST_LINES ? new Map([["", spread]])
    : grouped(sweptDots, (dot) => placeText(dot, others));
  /** @type {(panel: Panel) => number} */
  const worst = ({ dots }) => dots.reduce((most, { row }) => Math.max(most, row.compute_slowdown || 0), 0);
  return [...groups].map(([setting, dots]) => ({ axis, setting, dots }))
    .filter(({ dots }) => others.length === 0 || grouped(dots, (dot) => dot.place[axis]).size > 1)
    .sort((one, other) => worst(other) - worst(one));
}

/** @param {Element} parent @param {Panel} panel */
function addPanel(parent, panel) {
  const lines = [...grouped(panel.dots, (dot) => dot.line).values()];
  for (let first = 0; first < lines.length; first += MOST_LINES) {
    const charts = add(parent, "div", "", "charts");
    for (const figure of FIGURES) {
      const dots = lines.slice(first, first + MOST_LINES).flat();
      addChart(charts, sweepChart({ ...panel, dots }, figure, sharedDomain(figure)));
    }
  }
}

function addSweeps() {
  for (const axis of chartedAxes) {
    const panels = panelsAlong(axis);
    if (panels.length > 0) add(main, "h2", `Against ${axis === "size" ? "message size" : axis}`);
    panels.forEach((panel, index) => addFolded(main, panel.setting || "Charts",
      index === 0 && folders.length <= MOST_LINES, (inside) => addPanel(inside, panel)));
  }
}

/** @param {Run} run @param {Explanation} explanation */
function addCauses(run, explanation) {
  add(main, "h2", named(run, "Causes"));
  if (hasCharts) addChart(main, causesChart(run, explanation));
  for (const { cause, detail } of explanation.causes.filter((row) => row.detail)) {
    add(main, "p", `${cause}: ${detail}`, "aside");
  }
  for (const { cause, remedy, command } of explanation.causes.filter((row) => row.remedy)) {
    add(main, "h3", `Remedy for ${cause}`);
    add(main, "p", `${remedy} To test it:`);
    add(main, "pre", command);
  }
  if (explanation.remedies.length === 0) return;
  add(main, "h3", "The remedies, measured");
  addTable(main, [
    { name: "remedy", key: "remedy" }, { name: "verdict", key: "verdict" }, { name: "pick", key: "pick" },
    timeColumn("overlapped", "overlap_us"), ratioColumn("gain", "gain"),
    ratioColumn("compute slowdown", "compute_slowdown"),
  ], explanation.remedies);
  add(main, "p", explanation.helped_most);
}

/** @param {string} label @param {string[]} options @param {(index: number) => object} chartOf */
function addChosenChart(label, options, chartOf) {
  const choice = /** @type {HTMLSelectElement} */ (add(main, "select"));
  choice.setAttribute("aria-label", label);
  for (const option of options) add(choice, "option", option);
  const holder = add(main, "div");
  const draw = () => {
    holder.replaceChildren();
    addChart(holder, chartOf(choice.selectedIndex));
  };
  choice.addEventListener("change", draw);
  draw();
}

function addTimeline() {
  const rounds = runs.flatMap((run) =>
    run.rounds.filter(({ bars }) => bars.length > 0).map((round) => ({ run, round })));
  if (rounds.length === 0) return;
  add(main, "h2", "A typical round");
  add(main, "p", "Above, the median times without overlap. Below, rank 0's overlapped run in the round of median " +
    "length: each bar is one launch or layer, from when it could start until it ended.", "aside");
    addChosenChart("Case",
    rounds.map(({ run, round }) => named(run, [round.work, round.setting].filter(Boolean).join(", "))),
    (index) => timelineChart(rounds[index].run, rounds[index].round));
}

/** @param {Stretch[]} all */
function addProfile(all) {
  const names = [...new Set(all.map(({ name }) => name))];
  add(main, "h2", "Timeline");
  add(main, "p", "Each GPU from its own start. Exposed is communication with no compute beside it. " +
    "A paler bar is busy for a part of that time.", "aside");
  addChosenChart("Part of the profile", names,
    (index) => profileChart(all.filter(({ name }) => name === names[index])));
}

function addCases() {
  add(main, "h2", "Every case");
  const several = folders.length > 1;
  /** @type {Row[]} */
  const rows = allDots.map((dot) => ({
    ...dot.row,
    folder: several ? dot.run.folder : "",
    host: several ? dot.run.host : "",
    created: several ? dot.run.created : "",
    setting: placeText(dot, sweptAxes.filter((axis) => axis !== "size")),
    verdict: dot.row.pick ? "pick" : dot.row.verdict,
    remark: dot.row.status === "ok" ? dot.row.flags : `${dot.row.status}: ${dot.row.reason}`,
  }));
  addTable(main, [
    { name: "kernel", key: "compute" },
    { name: "size", key: "size_bytes", number: true, show: (row) => formatBytes(row.size_bytes) },
    ...["folder", "host", "created", "setting", "verdict"].map((key) => ({ name: key, key })),
    timeColumn("comm alone", "comm_us"), timeColumn("serial", "serial_us"), timeColumn("overlapped", "overlap_us"),
    ratioColumn("over best", "over_best"), timeColumn("added compute time", "compute_lost_us"),
    ratioColumn("compute slowdown", "compute_slowdown"), ratioColumn("comm slowdown", "comm_slowdown"),
    ratioColumn("gain over serial", "gain_over_serial"), loadColumn("load reached"), { name: "flags", key: "remark" },
  ], rows).id = "cases";
}

function addNotes() {
  const notes = new Set(runs.flatMap((run) => [
    ...Object.entries(run.flags).map(([flag, text]) => `${flag}: ${text}`),
    ...run.remarks, ...(run.tuning ? run.tuning.remarks : [])]));
  if (notes.size === 0) return;
  addFolded(main, `Flags and notes (${notes.size})`, false, (inside) => {
    for (const note of notes) add(inside, "p", note, "aside");
  });
}

/** Where there are several runs, each has its own first screen here. */
function addRuns() {
  add(main, "h2", runs.length > 1 ? "Each run" : "The machine and the command");
  for (const run of runs) {
    addFolded(main, `${run.name}, measured on ${run.host}, ${run.created}`, runs.length <= 2, (inside) => {
      addBlocks(inside, run.screen || []);
      add(inside, "pre", run.command);
      const table = add(inside, "table");
      for (const [key, value] of Object.entries(run.machine)) {
        const line = add(table, "tr");
        add(line, "th", key);
        add(line, "td", value);
      }
    });
  }
}

// A profile's timeline comes after its conclusions, and before its tables.
const stretches = page.stretches || [];
const secondHeading = page.screen.findIndex((block, index) => index > 0 && block.is_heading);
const lead = stretches.length > 0 && secondHeading > 0 ? secondHeading : page.screen.length;
addBlocks(main, page.screen.slice(0, lead));
if (hasCharts && stretches.length > 0) addProfile(stretches);
addBlocks(main, page.screen.slice(lead), false);
if (!hasCharts) add(main, "p", "This overlap-bench was built without Vega (libjs-vega), so there are no charts.");
if (hasCharts) addChart(main, trendChart(folders));
if (hasCharts && sweptDots.length > 0) addSweeps();
for (const run of runs) {
  if (run.explanation !== null) addCauses(run, run.explanation);
}
const steps = hasCharts ? stepChart(runs.filter((run) => run.tuning !== null)) : null;
if (steps !== null) add(main, "h2", "Against bucket size");
addChart(main, steps);
if (hasCharts) addTimeline();
if (allDots.length > 0) addCases();
addNotes();
if (runs.length > 0) addRuns();
