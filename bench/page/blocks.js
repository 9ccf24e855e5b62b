// A report's blocks as elements. Everything that a user wrote goes in as text, never as markup.
/* exported add, addFolded, addCode, addBlocks */
"use strict";

/** @param {Element} parent @param {string} tag @returns {HTMLElement} */
function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

/**
 * It is drawn when it is first opened, since a chart takes its width from its place.
 * @param {Element} parent @param {string} title @param {(inside: HTMLElement) => void} draw
 */
function addFolded(parent, title, draw) {
  const details = add(parent, "details");
  add(details, "summary", title);
  details.addEventListener("toggle", () => draw(add(details, "div")), { once: true });
}

/** @param {string} text @param {HTMLElement} element That shows it. @returns {Promise<boolean>} */
async function copyText(text, element) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that is served over plain HTTP, or in a CI system's frame, gets no clipboard.
    const selection = getSelection();
    if (selection !== null) selection.selectAllChildren(element);
    return document.execCommand("copy");
  }
}

/** @param {Element} parent @param {string[]} lines */
function addCode(parent, lines) {
  const box = add(parent, "div", "", "code");
  const text = add(box, "pre");
  // A long line wraps at its spaces, and never inside a flag.
  for (const line of lines) {
    const row = add(text, "div");
    for (const part of line.split(/( +)/)) add(row, "span", part, part.trim() ? "word" : "");
  }
  const button = add(box, "button", "Copy");
  button.addEventListener("click", async () => {
    button.textContent = (await copyText(lines.join("\n"), text)) ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), 3000);
  });
}

/** @param {Element} body @param {Block} block @param {Cell[][]} rows */
function fillTable(body, { kind, columns }, rows) {
  body.replaceChildren();
  const worst = rows.flat().reduce((most, [, value]) => Math.max(most, value || 0), 1.5);
  for (const row of rows) {
    const line = add(body, "tr");
    row.forEach(([text, value], index) => {
      const cell = add(line, "td", text, columns[index].numeric ? "number" : "");
      if (kind !== "matrix" || value === null) return;
      const heat = Math.max(0, Math.log(value) / Math.log(worst));
      cell.style.background = `rgba(8, 69, 126, ${heat})`;
      if (heat > 0.55) cell.style.color = "white";
      if (text.includes("*")) cell.classList.add("pick");
    });
  }
}

/**
 * Empty cells stay last.
 * @param {Cell} one @param {Cell} other @param {number} sign @returns {number}
 */
function compareCells([oneText, one], [otherText, other], sign) {
  if (oneText === "" || otherText === "") return Number(oneText === "") - Number(otherText === "");
  return sign * (one !== null && other !== null ? one - other
    : oneText.localeCompare(otherText, "en", { numeric: true }));
}

/** @param {Element} parent @param {Block} block */
function addTable(parent, block) {
  const table = add(add(parent, "div", "", "scrolls"), "table", "", block.kind);
  const header = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  block.columns.forEach(({ name, numeric }, index) => {
    const cell = add(header, "th", "", numeric ? "number" : "");
    add(cell, "button", name).addEventListener("click", () => {
      const sign = cell.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const each of header.children) each.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      fillTable(body, block, [...block.rows].sort((one, other) => compareCells(one[index], other[index], sign)));
    });
  });
  fillTable(body, block, block.rows);
  if (block.text) add(parent, "p", block.text, "aside");
}

/** @param {Element} parent @param {Block} block */
function addItem(parent, { name, text }) {
  const paragraph = add(parent, "p");
  const [lead] = name ? [""] : text.match(/^Not modelled:?/) || [""];
  if (name || lead) add(paragraph, "b", lead || `${name}: `);
  // A browser would break a flag after its dashes.
  text.slice(lead.length).split(/(--[a-z-]+)/).forEach((part, place) =>
    add(paragraph, "span", part, place % 2 ? "word" : ""));
}

/** @param {Element} parent @param {Block[]} blocks */
function addBlocks(parent, blocks) {
  for (const block of blocks) {
    if (block.kind === "title") add(parent, "h2", block.text);
    else if (block.kind === "heading") add(parent, "h3", block.text);
    else if (block.kind === "verdict") add(parent, "p", block.text, `verdict ${block.tone}`);
    else if (block.kind === "warning") add(parent, "p", block.text, "caution");
    else if (block.kind === "code") addCode(parent, block.lines);
    else if (block.kind === "item") addItem(parent, block);
    else addTable(parent, block);
  }
}
