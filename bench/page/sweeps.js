// The charts of `run`: each figure against each axis that was swept.
/* exported isChain, sweepCharts */
/* global COLOURS, SHAPES, DASHES, MOST_LINES, formatBytes, isFlat, legend, pickRing, scaled */
"use strict";

/** @type {Record<string, Figure>} */
const FIGURES = {
  gain: { column: "gain_over_serial", title: "Speed-up from overlap", unit: "above 1, overlap pays", isRatio: true },
  cutting: { column: "gain_over_serial", title: "Speed-up over the uncut run", unit: "above 1, cutting pays",
    isRatio: true },
  compute: { column: "compute_slowdown", title: "Compute slowdown", unit: "1 is no slowdown", isRatio: true },
  comm: { column: "comm_slowdown", title: "Slowdown of the collective", unit: "1 is no slowdown", isRatio: true },
  time: { column: "overlap_us", title: "Time with overlap", unit: "ms", isRatio: false },
  bandwidth: { column: "busbw_gb_per_s", title: "Bus bandwidth of the collective alone", unit: "GB/s", isRatio: false },
};

/** @param {Row} row @returns {boolean} */
function isChain(row) {
  return row.chain !== "none";
}

/** @param {Dot[]} dots @returns {boolean} */
function areOfSeveralFolders(dots) {
  return dots.some(({ run }) => run.folder !== dots[0].run.folder);
}

/**
 * The largest ratio between two folders' values of one case.
 * @param {Dot[]} dots @param {Figure} figure @returns {number}
 */
function change(dots, { column }) {
  const cases = grouped(dots.filter(({ row }) => row[column] > 0), ({ row }) => `${row.case} ${row.ranks}`);
  return [...cases.values()].map((same) => same.map(({ row }) => row[column]))
    .reduce((most, values) => Math.max(most, Math.max(...values) / Math.min(...values)), 1);
}

/**
 * First comes the one that the verdict is about.
 * @param {Dot[]} dots @returns {Figure[]}
 */
function figuresFor(dots) {
  const { gain, cutting, compute, comm, time, bandwidth } = FIGURES;
  if (areOfSeveralFolders(dots))
    return [...[time, bandwidth, compute].sort((one, other) => change(dots, other) - change(dots, one)), gain, comm];
  if (dots.every(({ row }) => isChain(row))) return [cutting, time, compute, comm];
  const isAboutHarm = dots.some(({ row }) => row.load_unit || row.flags.includes("loopback"));
  return [...(isAboutHarm ? [compute, gain] : [gain, compute]), time, comm, bandwidth];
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

/** @param {Row} row @param {Figure} figure @returns {number[]} Its value and interval, or nothing. */
function estimateIn(row, { column }) {
  if (row[column] === null) return [];
  return ["", "_lo", "_hi"].map((end) => (row[column + end] || row[column]) / (column.endsWith("_us") ? 1000 : 1));
}

/**
 * The figure's range on the whole page, so that charts can be compared.
 * @param {Dot[]} dots @param {Figure} figure @returns {[number, number]}
 */
function sharedDomain(dots, figure) {
  const values = dots.flatMap(({ row }) => estimateIn(row, figure)).concat(figure.isRatio ? [0.95, 1.05] : []);
  return [0.97 * values.reduce((one, other) => Math.min(one, other), Infinity),
    1.03 * values.reduce((one, other) => Math.max(one, other), 0)];
}

/**
 * Beside one kernel, the other axes make lines while those are few. Otherwise they make panels, and the one that was
 * recommended or slowed most comes first.
 * @param {Dot[]} all @param {string} axis @param {string[]} others @returns {Panel[]}
 */
function panelsAlong(all, axis, others) {
  /** @type {(dot: Dot) => string} */
  const settingOf = ({ place }) => others.map((each) => `${each} ${place[each]}`).join(", ");
  const isOneWork = all.every((dot) => dot.line === all[0].line);
  if (isOneWork && others.length > 0 && grouped(all, settingOf).size <= MOST_LINES)
    return [{ axis, setting: "", dots: all.map((dot) => ({ ...dot, line: settingOf(dot) })) }];
  /** @type {(panel: Panel) => number} */
  const picks = ({ dots }) => dots.filter(({ row }) => row.pick && !row.load_unit).length;
  /** @type {(panel: Panel) => number} */
  const harm = ({ dots }) => dots.reduce((most, { row }) => Math.max(most, row.compute_slowdown || 0), 0);
  return [...grouped(all, settingOf)].flatMap(([setting, dots]) => {
    const lines = [...grouped(dots, (dot) => dot.line).values()];
    return lines.flatMap((_, first) =>
      first % MOST_LINES ? [] : [{ axis, setting, dots: lines.slice(first, first + MOST_LINES).flat() }]);
  }).filter(({ dots }) => others.length === 0 || grouped(dots, (dot) => dot.place[axis]).size > 1)
    .sort((one, other) => picks(other) - picks(one) || harm(other) - harm(one));
}

/** @param {Panel} panel @param {Figure} figure @param {[number, number]} domain @returns {Chart | null} */
function sweepChart({ axis, setting, dots: all }, figure, [least, most]) {
  const { column, title, unit, isRatio } = figure;
  const dots = all.filter(({ row }) => row[column] !== null);
  // Two kernels' ratios can be set against each other, but not their times.
  const lines = grouped(dots, (dot) => dot.line);
  if ((isRatio ? [dots] : [...lines.values()]).every((each) => isFlat(each.map(({ row }) => row[column])))) return null;
  const marksPicks = !areOfSeveralFolders(dots);
  const points = dots.map(({ row, line, place }) => {
    const [value, lo, hi] = estimateIn(row, figure);
    // A line from `auto` to 4, or between two algorithms, would suggest something between them.
    const isQuantity = /^[0-9]/.test(place[axis]);
    return { line, x: place[axis], value, lo, hi, isQuantity, pick: marksPicks && row.pick === "yes",
      order: axis === "size" ? row.size_bytes : Number(isQuantity) + (Number(place[axis]) || 0),
      description: `${column} of ${line} at ${place[axis]}: ${row[column]}` };
  }).sort((one, other) => one.order - other.order);
  // Or one wide interval would flatten every line.
  const logarithmic = least > 0 && most > 12 * least;
  const logTicks = [-3, -2, -1, 0, 1, 2, 3, 4].flatMap((power) => [10 ** power, 3 * 10 ** power]);
  const labels = [...lines.keys()];
  /** @type {(name: string, range: unknown[]) => object} */
  const byLine = (name, range) => ({ name, type: "ordinal", domain: labels, range });
  const [x, y, colour] = [scaled("x", "x"), scaled("y", "value"), scaled("colour", "line")];
  const from = { data: "line" };
  const work = dots.every((dot) => dot.work === dots[0].work) ? dots[0].work : "";
  return { title: `${title}, by ${axis === "size" ? "message size" : axis}`, sources: dots.map((dot) => dot.run),
    notes: [[work, setting].filter(Boolean).join(", "), (isRatio ? "Upright lines are 95% intervals. " : "") +
      (points.some((point) => point.pick) ? "A ring marks what is recommended." : "")],
    draw: (width) => ({
      height: 180,
      data: [{ name: "points", values: points }],
      scales: [
        { name: "x", type: "point", range: "width", padding: 0.5, domain: [...new Set(points.map((each) => each.x))] },
        { name: "y", type: logarithmic ? "log" : "linear", range: "height", zero: false, nice: !logarithmic,
          domain: [least, most] },
        byLine("colour", COLOURS), byLine("shape", SHAPES), byLine("dash", DASHES),
      ],
      axes: [
        { orient: "bottom", scale: "x", title: axis,
          ...(new Set(points.map((each) => each.x)).size * 7 * Math.max(...points.map((each) => each.x.length)) > width
            ? { labelAngle: -45, labelAlign: "right" } : {}) },
        { orient: "left", scale: "y", grid: true, title: unit + (logarithmic ? ", log scale" : ""),
          ...(logarithmic ? { values: logTicks, format: "~f" } : { tickCount: 6 }) },
      ],
      legends: legend(labels, width, { fill: "colour", shape: "shape" }),
      marks: [
        { type: "rule", aria: false, encode: { update: {
          x: { value: 0 }, x2: { signal: "width" }, y: { scale: "y", value: Math.min(Math.max(1, least), most) },
          stroke: { value: "#777" }, strokeWidth: { value: isRatio ? 1 : 0 } } } },
        { type: "group", from: { facet: { name: "line", data: "points", groupby: "line" } }, marks: [
          { type: "rule", from, aria: false, encode: { update: {
            x, y: scaled("y", "lo"), y2: scaled("y", "hi"), stroke: colour, strokeWidth: { value: 2 } } } },
          { type: "line", from, aria: false, encode: { update: {
            x, y, stroke: colour, strokeDash: scaled("dash", "line"), defined: { field: "isQuantity" } } } },
          { type: "symbol", from, encode: { update: {
            x, y, fill: colour, shape: scaled("shape", "line"), size: { value: 70 },
            description: { field: "description" }, tooltip: { field: "description" } } } },
        ] },
        pickRing(x, y),
      ],
    }) };
}

/** @param {Run[]} runs @returns {Dot[]} */
function dotsOf(runs) {
  const dots = runs.flatMap((run) => (run.cases || []).map((row, index) => ({
    run, row, line: "", work: isChain(row) ? row.chain : (row.compute === "none" ? "no compute" : row.compute),
    place: { ...(run.places || [])[index], size: formatBytes(row.size_bytes), ranks: String(run.ranks) },
  }))).filter(({ row }) => row.status === "ok");
  const worksDiffer = dots.some(({ work }) => work !== dots[0].work);
  const foldersDiffer = areOfSeveralFolders(dots);
  return dots.map((dot) => ({ ...dot,
    line: [foldersDiffer ? dot.run.folder : "", worksDiffer || !foldersDiffer ? dot.work : ""].filter(Boolean)
      .join(": ") }));
}

/**
 * The charts of each panel that has any, the most telling first.
 * @param {Run[]} runs @param {string[]} swept @returns {{name: string, charts: Chart[]}[]}
 */
function sweepCharts(runs, swept) {
  const dots = dotsOf(runs);
  const varied = ["ranks", ...swept].filter((axis) => dots.some(({ place }) => place[axis] !== dots[0].place[axis]));
  const axes = varied.length > 0 ? varied : ["size"];
  const figures = figuresFor(dots).map((figure) => ({ figure, domain: sharedDomain(dots, figure) }));
  return axes.flatMap((axis) => panelsAlong(dots, axis, axes.filter((each) => each !== axis))).map((panel) => ({
    name: `By ${panel.axis === "size" ? "message size" : panel.axis}${panel.setting && `, at ${panel.setting}`}`,
    charts: figures.flatMap(({ figure, domain }) => sweepChart(panel, figure, domain) || []),
  })).filter(({ charts }) => charts.length > 0);
}
