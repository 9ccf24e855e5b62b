// Appended to a report by test_page.py. It uses the page as a reader would, and writes down what it saw.
"use strict";

const pause = () => new Promise((resume) => setTimeout(resume, 300));
const all = (query, inside = document) => [...inside.querySelectorAll(query)];
const textsOf = (query, inside) => all(query, inside).map((node) => node.textContent.trim());

function chartIn(figure) {
  const heightOf = (node) => node.transform.baseVal.consolidate().matrix.f;
  const axis = all(".role-axis-label", figure)[1];
  return {
    title: textsOf(".role-title-text", figure)[0],
    top: figure.getBoundingClientRect().top,
    log: figure.textContent.includes("log scale"),
    ticks: [...(axis ? axis.children : [])].map((tick) => [parseFloat(tick.textContent), heightOf(tick) - 3]),
    points: all(".mark-symbol.role-mark:not(.picks) path", figure).map((point) =>
      [point.getAttribute("aria-label"), heightOf(point)]),
    rings: all(".picks path", figure).filter((ring) => ring.getBBox().width > 0).length,
    tracks: textsOf(".tracks text", figure),
    lanes: textsOf(".laneNames text", figure),
    bars: all(".mark-rect.role-mark path", figure).map((bar) => [bar.getAttribute("aria-label"), bar.getBBox().width]),
  };
}

async function use() {
  await pause();
  const main = document.querySelector("main");
  const seen = { title: document.title, open: main.textContent, proof: all("figure").map(chartIn) };
  seen.verdict = textsOf(".verdict")[0];
  seen.answerEnd = document.querySelector(".answer").getBoundingClientRect().bottom;
  seen.matrix = all(".summary .matrix tr").map((row) => textsOf("th, td", row));
  seen.matrixEnd = all(".summary .matrix").map((table) => table.getBoundingClientRect().bottom)[0];

  navigator.clipboard.writeText = async (text) => (seen.copied = [...(seen.copied || []), text]);
  for (const button of all(".answer .code button")) button.click();
  const firstColumn = () => textsOf(".summary tbody td:first-child");
  for (const button of all(".summary th button").slice(0, 1)) {
    button.click();
    seen.rising = firstColumn();
    button.click();
    seen.falling = firstColumn();
  }
  while (all("details:not([open])").length > 0) {
    for (const fold of all("details")) fold.open = true;
    await pause();
  }
  seen.text = main.textContent;
  seen.charts = all("figure").map(chartIn);
  seen.overflow = document.documentElement.scrollWidth - document.documentElement.clientWidth;

  HTMLAnchorElement.prototype.click = function () {
    seen.saved = decodeURIComponent(this.href.slice(this.href.indexOf(",") + 1));
  };
  for (const button of all("figure button").slice(0, 1)) button.click();
  await pause();
  document.body.replaceChildren(Object.assign(document.createElement("pre"), { textContent: JSON.stringify(seen) }));
}

use();
