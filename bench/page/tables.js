// Elements and tables. Everything that a user wrote goes in as text, never as markup.
/* exported add, addFolded, addBlocks, addTable, timeColumn, ratioColumn, loadColumn */
"use strict";

/** @param {Element} parent @param {string} tag @returns {HTMLElement} */
function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

/**
 * What is closed is drawn when it is opened.
 * @param {Element} parent @param {string} title @param {boolean} open @param {(inside: HTMLElement) => void} draw
 */
function addFolded(parent, title, open, draw) {
  const details = /** @type {HTMLDetailsElement} */ (add(parent, "details"));
  add(details, "summary", title);
  details.open = open;
  if (open) draw(details);
  else details.addEventListener("toggle", () => draw(details), { once: true });
}

/** @param {Element} parent @param {Block} block */
function addBlockTable(parent, { columns, rows, is_matrix: isMatrix }) {
  const table = add(add(parent, "div", "", "scrolls"), "table", "", isMatrix ? "lead matrix" : "lead");
  const header = add(table, "tr");
  for (const { name, numeric } of columns) add(header, "th", name, numeric ? "number" : "");
  const worst = Math.max(1.5, ...rows.flat().map(([, value]) => value || 0));
  for (const row of rows) {
    const line = add(table, "tr");
    row.forEach(([text, value], index) => {
      const cell = add(line, "td", text, columns[index].numeric ? "number" : "");
      if (!isMatrix || value === null) return;
      const heat = Math.max(0, Math.log(value) / Math.log(worst));
      cell.style.background = `rgba(8, 69, 126, ${heat})`;
      if (heat > 0.55) cell.style.color = "white";
      if (text.includes("*")) cell.classList.add("pick");
    });
  }
}

/**
 * What the terminal shows first.
 * @param {Element} parent @param {Block[]} blocks
 */
function addBlocks(parent, blocks, hasTitle = true) {
  blocks.forEach((block, index) => {
    if (block.is_heading) {
      add(parent, hasTitle && index === 0 ? "p" : "h2", block.text);
    } else if (block.lines.length > 0) {
      add(parent, "pre", block.lines.join("\n"));
    } else if (block.columns.length > 0) {
      addBlockTable(parent, block);
      add(parent, "p", block.text, "aside");
    } else {
      const paragraph = add(parent, "p");
      if (block.name) add(paragraph, "b", `${block.name}: `);
      paragraph.append(block.text);
    }
  });
}

/** @type {Record<string, string>} */
const MEANINGS = {
  compute_lost_us: "how much later the kernels end",
  compute_slowdown: "a kernel that overlaps, over one alone, with its 95% interval",
  comm_slowdown: "the same for a collective",
  gain_over_serial: "the fastest serial run, over overlapped",
  over_best: "the overlapped time over the best setting's",
  gain: "the time as it was, over this one",
};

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

/** @param {Element} parent @param {Column[]} everyColumn @param {Row[]} rows @returns {HTMLElement} */
function addTable(parent, everyColumn, rows) {
  const columns = everyColumn.filter(({ key }) => rows.some((row) => row[key] !== null && row[key] !== ""));
  const table = add(add(parent, "div", "", "scrolls"), "table");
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
  add(parent, "p", columns.flatMap(({ name, key }) => key in MEANINGS ? [`${name}: ${MEANINGS[key]}.`] : []).join(" "),
    "aside");
  return table;
}
