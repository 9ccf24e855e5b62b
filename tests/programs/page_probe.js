// Appended to a report by test_page.py. It uses the page as a reader would, and writes down what it saw.
"use strict";

function chartIn(figure) {
  const heightOf = (node) => node.transform.baseVal.consolidate().matrix.f;
  const axis = [...figure.querySelectorAll(".role-axis-label")][1];
  return {
    title: figure.querySelector(".role-title-text").textContent,
    log: figure.textContent.includes("log scale"),
    ticks: [...axis.children].map((tick) => [parseFloat(tick.textContent), heightOf(tick) - 3]),
    points: [...figure.querySelectorAll(".mark-symbol.role-mark:not(.picks) path")].map((point) =>
      [point.getAttribute("aria-label"), heightOf(point)]),
    rings: [...figure.querySelectorAll(".picks path")].filter((ring) => ring.getBBox().width > 0).length,
    lanes: [...axis.children].map((tick) => tick.textContent),
    bars: figure.querySelectorAll(".mark-rect.role-mark path").length,
  };
}

setTimeout(() => {
  const seen = { text: document.querySelector("main").textContent };
  seen.charts = [...document.querySelectorAll("figure")].map(chartIn);
  seen.matrix = [...document.querySelectorAll("main > div > .matrix tr")].map((row) =>
    [...row.cells].map((cell) => cell.textContent.trim()));
  const matrix = document.querySelector(".matrix");
  seen.matrixEnd = matrix && matrix.getBoundingClientRect().bottom;
  const sizes = () => [...document.querySelectorAll("#cases tbody tr")].map((row) => row.cells[1].textContent);
  const sortBySize = document.querySelectorAll("#cases th button")[1];
  for (const order of sortBySize ? ["rising", "falling"] : []) {
    sortBySize.click();
    seen[order] = sizes();
  }
  HTMLAnchorElement.prototype.click = function () {
    seen.saved = decodeURIComponent(this.href.slice(this.href.indexOf(",") + 1));
    document.body.replaceChildren(Object.assign(document.createElement("pre"), { textContent: JSON.stringify(seen) }));
  };
  document.querySelector("figure button").click();
}, 1000);
