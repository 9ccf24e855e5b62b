// The charts with time from left to right.
/* exported comparisonChart, profileChart, splitChart */
/* global COLOURS, legend, scaled */
"use strict";

/** @type {Record<string, string>} */
const LANE_COLOURS = {
  compute: COLOURS[0], comm: COLOURS[1], load: COLOURS[2], serial: "#999", exposed: "#000" };

/**
 * Groups of lanes on one time axis, each under its name and with a gap before the next.
 * @param {Track[]} tracks @param {number} laneHeight @param {number} width @returns {object}
 */
function tracksChart(tracks, laneHeight, width) {
  /** @type {Row[]} */
  const [names, lanes, bars] = [[], [], []];
  let y = 0;
  for (const { name, setting, bars: own } of tracks) {
    names.push({ text: name, y: (y += 12), bold: true });
    if (setting) names.push({ text: setting, y: (y += 14), bold: false });
    y += 4;
    for (const lane of Object.keys(LANE_COLOURS)) {
      const inLane = own.filter(([kind]) => kind === lane);
      if (inLane.length === 0) continue;
      lanes.push({ lane, y: y + laneHeight / 2 });
      // Two shades tell neighbours apart.
      inLane.forEach(([, begin, end, busy], index) => bars.push({ track: name, y, colour: LANE_COLOURS[lane],
        begin: begin / 1000, end: end / 1000, opacity: busy || (index % 2 ? 0.6 : 1) }));
      y += laneHeight + 2;
    }
    y += 10;
  }
  const at = { y: { field: "y" }, fill: { value: "#1a1a1a" } };
  return {
    height: y - 6,
    data: Object.entries({ names, lanes, bars }).map(([name, values]) => ({ name, values })),
    scales: [{ name: "x", range: "width", domain: { data: "bars", field: "end" } }],
    axes: [{ orient: "bottom", scale: "x", title: "ms from the start", tickCount: width / 80, labelFlush: true }],
    marks: [
      { type: "text", name: "tracks", from: { data: "names" }, encode: { enter: {
        ...at, x: { value: 0 }, text: { field: "text" }, limit: { value: width - 60 },
        fontSize: { signal: "datum.bold ? 12 : 11" }, fontWeight: { signal: "datum.bold ? 'bold' : 'normal'" },
        tooltip: { field: "text" } } } },
      { type: "text", name: "laneNames", from: { data: "lanes" }, encode: { enter: {
        ...at, x: { value: -6 }, text: { field: "lane" }, align: { value: "right" }, baseline: { value: "middle" },
        fontSize: { value: 11 } } } },
      { type: "rect", from: { data: "bars" }, aria: false, encode: { update: {
        x: scaled("x", "begin"), width: { signal: "max(0.5, scale('x', datum.end) - scale('x', datum.begin))" },
        y: { field: "y" }, height: { value: laneHeight }, fill: { field: "colour" },
        fillOpacity: { field: "opacity" } } } },
    ],
  };
}

/** @param {Run} run @param {Comparison} comparison @returns {Chart} */
function comparisonChart(run, { title, work, tracks }) {
  return { title, sources: [run], draw: (width) => tracksChart(tracks, 18, width),
    notes: [work, "The times are medians. The bars are a typical run on rank 0, one for each kernel or message, " +
      "in alternating shades."] };
}

/** @param {Stretch[]} stretches @returns {Chart} */
function profileChart(stretches) {
  const namesRepeat = new Set(stretches.map(({ gpu }) => gpu)).size < stretches.length;
  const tracks = stretches.map(({ gpu, file, bars }) => ({ name: gpu, setting: namesRepeat ? file : "", bars }));
  return { title: stretches[0].name, sources: [],
    draw: (width) => tracksChart(tracks, tracks.length > 2 ? 11 : 18, width),
    notes: ["Exposed is communication with no compute beside it. A paler bar is busy for only a part of its time.",
      `Each rank is drawn from its own start. ${profileOrigin(stretches)}`] };
}

/** @param {Stretch[]} stretches @returns {string} */
function profileOrigin(stretches) {
  const [{ file, on_cpus: onCpus }] = stretches;
  return `From ${file.split("/").pop()}${stretches.some((each) => each.file !== file) ? " and others" : ""}` +
    (onCpus ? ", on CPUs." : ".");
}

/** @type {[string, string, (gpu: Row) => number][]} */
const TIME_PARTS = [
  ["compute", COLOURS[0], (gpu) => gpu.pure_compute_us],
  ["compute and comm at once", "#56B4E9", (gpu) => gpu.both_us],
  ["other exposed comm", COLOURS[1], (gpu) => gpu.pure_comm_us - gpu.exposed_wait_us],
  ["waiting for other ranks", COLOURS[4], (gpu) => gpu.exposed_wait_us],
  ["copies", COLOURS[2], (gpu) => gpu.copy_us],
  ["idle", "#ccc", (gpu) => gpu.idle_us],
];

/** @param {Row[]} gpus @returns {string[]} */
function gpuNames(gpus) {
  const names = gpus.map((gpu) => (gpu.rank === null ? `GPU ${gpu.device}` : `rank ${gpu.rank}`));
  return names.map((name, index) => {
    const { file, slow } = gpus[index];
    const repeats = names.indexOf(name) !== names.lastIndexOf(name);
    return name + (repeats ? `, ${file.split("/").slice(-2).join("/")}` : "") + (slow ? " (late)" : "");
  });
}

/** @param {Row[]} gpus @param {Stretch[]} stretches @returns {Chart} */
function splitChart(gpus, stretches) {
  const names = gpuNames(gpus);
  const bars = gpus.flatMap((gpu, place) => {
    let end = 0;
    return TIME_PARTS.map(([part, , timeOf]) => {
      const time = Math.max(0, timeOf(gpu)) / 1000;
      const share = (1e5 * time / gpu.span_us).toFixed(0);
      return { place, part, begin: end, end: (end += time),
        description: `${names[place]}, ${part}: ${Number(time.toPrecision(4))} ms (${share}%)` };
    });
  }).filter((bar) => bar.end > bar.begin);
  const parts = TIME_PARTS.filter(([part]) => bars.some((bar) => bar.part === part));
  const labels = parts.map(([part]) => part);
  const places = gpus.map((_, place) => place);
  return { title: "Where the time went", notes: stretches.length > 0 ? [profileOrigin(stretches)] : [], sources: [],
    draw: (width) => ({
      height: gpus.length * (gpus.length > 16 ? 13 : gpus.length > 4 ? 24 : 34),
      data: [{ name: "bars", values: bars }],
      scales: [
        { name: "x", range: "width", domain: { data: "bars", field: "end" } },
        { name: "y", type: "band", range: "height", domain: places, padding: 0.2 },
        { name: "label", type: "ordinal", domain: places, range: names },
        { name: "colour", type: "ordinal", domain: labels, range: parts.map(([, colour]) => colour) },
      ],
      axes: [
        { orient: "bottom", scale: "x", title: "ms, over the whole profile", tickCount: width / 80, labelFlush: true },
        { orient: "left", scale: "y", domain: false, ticks: false, labelPadding: 6,
          encode: { labels: { update: { text: scaled("label", "value") } } } },
      ],
      legends: legend(labels, width, { fill: "colour", symbolType: "square" }),
      marks: [{ type: "rect", from: { data: "bars" }, encode: { update: {
        x: scaled("x", "begin"), x2: scaled("x", "end"), y: scaled("y", "place"), height: { scale: "y", band: 1 },
        fill: scaled("colour", "part"), description: { field: "description" }, tooltip: { field: "description" } } } }],
    }) };
}
