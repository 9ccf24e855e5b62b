// Lays out the page: the title, the answer beside the pictures that prove it, and the rest folded away.
/* global MOST_LINES, hasCharts, add, addFolded, addCode, addBlocks, addChart, addChosenChart, causesChart, stepChart,
   trendChart, isChain, sweepCharts, comparisonChart, profileChart, splitChart */
"use strict";

/** @type {Page} */
const page = JSON.parse((document.getElementById("data") || document.body).textContent || "");
const { report, runs, gpus = [], stretches = [] } = page;
const main = document.querySelector("main") || document.body;
const folders = runs.filter((run, index) => index === 0 || run.folder !== runs[index - 1].folder);
const panels = hasCharts ? sweepCharts(runs, page.swept) : [];

function addTitle() {
  const { what, where, when } = page.title;
  const circumstances = [where, when].filter(Boolean).join(", ");
  document.title = [what, circumstances].filter(Boolean).join(" \u2013 ");
  const header = add(main, "header");
  add(add(header, "h1", `${what} `), "small", circumstances);
  /** @type {(applies: boolean[], text: string) => void} */
  const caution = (applies, text) => {
    const subject = applies.includes(false) ? "Some of these" : "These";
    if (applies.includes(true)) add(header, "p", `${subject} ${text}`, "caution");
  };
  caution(runs.map((run) => run.simulated), "figures are simulated, and describe no hardware.");
  caution([...runs.map((run) => run.backend === "host"), ...stretches.map((each) => each.on_cpus)],
    "are CPU figures, and say nothing about GPUs.");
}

/** @param {Element} parent @param {Run} run */
function addPicturesOf(parent, run) {
  if (run.explanation) addChart(parent, causesChart(run, run.explanation.causes));
  const comparisons = (run.comparisons || []).filter(({ tracks }) => tracks.every(({ bars }) => bars.length > 0));
  addChosenChart(parent, "Case", comparisons.map(({ work }) => work),
    (index) => comparisonChart(run, comparisons[index]));
  if (run.candidates) addChart(parent, stepChart(run, run.candidates));
}

/** @param {Element} parent */
function addProfile(parent) {
  const names = [...new Set(stretches.map(({ name }) => name))];
  addChosenChart(parent, "Part of the profile", names,
    (index) => profileChart(stretches.filter(({ name }) => name === names[index])));
}

/** @param {Element} parent */
function addProof(parent) {
  if (gpus.length > 0) addChart(parent, splitChart(gpus, stretches));
  addChart(parent, trendChart(folders));
  const isOneChain = runs.length === 1 && (runs[0].cases || []).every(isChain);
  if (isOneChain) addPicturesOf(parent, runs[0]);
  // It leaves its panel, which so does not show it again.
  if (panels.length > 0 && folders.length <= MOST_LINES) addChart(parent, panels[0].charts.shift() || null);
  if (runs.length === 1 && !isOneChain) addPicturesOf(parent, runs[0]);
}

/**
 * A run's report opens with what the title has said, and with its notes. Only those that cast doubt stay in view.
 * @param {Element} parent
 */
function addSummary(parent) {
  const blocks = report.summary.filter(({ kind }) => kind !== "title");
  const isOneRun = folders.length === 1 && blocks.length > 0;
  const end = blocks.findIndex(({ kind }, place) => place > 0 && kind !== "item");
  const notes = isOneRun ? blocks.splice(0, end < 0 ? blocks.length : end).slice(1) : [];
  const doubts = notes.filter(({ text }) => /^(Warning|The run is unfinished)/.test(text));
  for (const { text } of doubts) add(parent, "p", text, "caution");
  addBlocks(parent, blocks);
  const rest = notes.filter((note) => !doubts.includes(note));
  if (rest.length > 0) addFolded(parent, `Notes (${rest.length})`, (inside) => addBlocks(inside, rest));
}

function addFirstScreen() {
  const screen = add(main, "div", "", "screen");
  addBlocks(add(screen, "section", "", "answer"), report.answer);
  const proof = add(screen, "section", "", "proof");
  addSummary(add(screen, "section", "", "summary"));
  if (hasCharts) addProof(proof);
  if (proof.childElementCount === 0) proof.remove();
  screen.classList.toggle("plain", !proof.isConnected);
}

/** A fold for each report that is a part of this one, or else for each heading. */
function addDetails() {
  const opens = report.details.some(({ kind }) => kind === "title") ? "title" : "heading";
  /** @type {{name: string, blocks: Block[]}[]} */
  const folds = [];
  for (const block of report.details) {
    if (block.kind === opens || folds.length === 0)
      folds.push({ name: block.kind === opens ? block.text : "More figures and notes", blocks: [] });
    if (block.kind !== opens) folds[folds.length - 1].blocks.push(block);
  }
  for (const { name, blocks } of folds) addFolded(main, name, (inside) => addBlocks(inside, blocks));
}

function addOtherCharts() {
  const others = panels.filter(({ charts }) => charts.length > 0);
  /** @type {(parent: Element, charts: Chart[]) => void} */
  const addPanel = (parent, charts) => {
    const grid = add(parent, "div", "", "charts");
    for (const chart of charts) addChart(grid, chart);
  };
  if (others.length === 0) return;
  addFolded(main, "More charts", (inside) => {
    for (const { name, charts } of others) {
      if (others.length <= 2) addPanel(inside, charts);
      else addFolded(inside, name, (place) => addPanel(place, charts));
    }
  });
}

/** @param {Element} parent @param {Run} run */
function addRun(parent, run) {
  if (run.report !== null) addBlocks(parent, run.report.answer);
  if (run.report !== null && hasCharts) addPicturesOf(add(parent, "div", "", "pictures"), run);
  add(parent, "h3", "The command");
  addCode(parent, [run.command]);
  add(parent, "h3", "The machine");
  const table = add(add(parent, "div", "", "scrolls"), "table");
  for (const [key, value] of Object.entries(run.machine)) {
    const line = add(table, "tr");
    add(line, "th", key);
    add(line, "td", value);
  }
}

addTitle();
addFirstScreen();
if (hasCharts && stretches.length > 0) addProfile(add(main, "section", "", "profile"));
if (runs.length > 1) add(main, "h2", "Each run");
for (const run of runs.length > 1 ? runs : [])
  addFolded(main, `${run.name}, measured on ${run.host}, ${run.created}`, (inside) => addRun(inside, run));
if (report.details.length > 0 || runs.length === 1 || panels.length > 0) add(main, "h2", "Details");
addOtherCharts();
addDetails();
if (runs.length === 1) addFolded(main, "The command and the machine", (inside) => addRun(inside, runs[0]));
if (!hasCharts)
  add(main, "p", "This overlap-bench was built without Vega (libjs-vega), so there are no charts.", "aside");
