"use strict";

const body = /** @type {HTMLTableSectionElement} */ (document.querySelector("tbody"));
const search = /** @type {HTMLInputElement} */ (document.querySelector("input"));
const count = /** @type {HTMLOutputElement} */ (document.querySelector("output"));
const headers = [...document.querySelectorAll("th")];
const collator = new Intl.Collator("en", { numeric: true });

/** @type {(row: HTMLTableRowElement) => string[]} */
const cellsOf = (row) => [...row.cells].map((cell) => cell.textContent ?? "");

/** @returns {void} */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const rows = [...body.rows];
  for (const row of rows) {
    const text = cellsOf(row).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

/**
 * @param {HTMLTableCellElement} header
 * @returns {void}
 */
function sortBy(header) {
  const ascending = header.ariaSort !== "ascending";
  for (const other of headers) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";
  const keyed = [...body.rows].map((row) => ({ row, key: cellsOf(row)[header.cellIndex] }));
  keyed.sort((a, b) => collator.compare(a.key, b.key) * (ascending ? 1 : -1));
  body.append(...keyed.map(({ row }) => row));
}

search.addEventListener("input", filter);
for (const header of headers) header.addEventListener("click", () => sortBy(header));
filter();
