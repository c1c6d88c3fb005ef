// Sorts and filters all rows of a table, and shows the first of them.

import { button, make } from "dom.js";

/**
 * A row need not have an element until it is shown.
 * @typedef {object} Row
 * @property {(string | number)[]} keys by column; NaN for a missing number
 * @property {string} text in lower case, for the filter
 * @property {() => HTMLTableRowElement} element
 */

const firstRows = 25;
const moreRows = 500;

/**
 * A missing number comes last in both directions.
 * @param {string | number} a
 * @param {string | number} b
 * @param {number} direction 1 for ascending, -1 for descending
 */
function compareKeys(a, b, direction) {
  if (typeof a !== "number" || typeof b !== "number") return direction * String(a).localeCompare(String(b));
  return Number.isNaN(a) || Number.isNaN(b)
    ? Number(Number.isNaN(a)) - Number(Number.isNaN(b))
    : direction * (a - b);
}

/**
 * @param {HTMLTableElement} table with its heading, in its box
 * @param {Row[]} rows
 */
export function showRows(table, rows) {
  const filter = make("input", {
    type: "search",
    placeholder: `Filter ${rows.length} rows`,
    "aria-label": "Filter rows",
  });
  const count = make("span", { role: "status" });
  let sorted = rows;
  let limit = rows.length <= firstRows + 5 ? rows.length : firstRows;
  const more = button("", () => {
    limit += moreRows;
    update();
  });
  const footer = make("p", { class: "count" }, count, more);
  const update = () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matching = sorted.filter((row) => words.every((word) => row.text.includes(word)));
    const hidden = Math.max(matching.length - limit, 0);
    table.tBodies[0].replaceChildren(...matching.slice(0, limit).map((row) => row.element()));
    const matches = filter.value && `; ${matching.length} match`;
    count.textContent = `${matching.length - hidden} of ${rows.length} rows are shown${matches}. `;
    more.textContent = hidden > moreRows ? `Show ${moreRows} more` : "Show all";
    more.hidden = hidden === 0;
    footer.hidden = matching.length - hidden === rows.length;
  };

  const headings = [...table.querySelectorAll("thead tr:last-child th")];
  for (const [column, heading] of rows.length > 1 ? headings.entries() : []) {
    heading.replaceChildren(make("button", { type: "button" }, ...heading.childNodes));
    heading.addEventListener("click", () => {
      const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.matches(".n");
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = isDescending ? "descending" : "ascending";
      sorted = [...rows].sort((a, b) => compareKeys(a.keys[column], b.keys[column], isDescending ? -1 : 1));
      update();
    });
  }
  filter.addEventListener("input", update);
  if (rows.length >= 8) table.parentElement?.before(filter);
  table.parentElement?.after(footer);
  update();
}

/** @param {HTMLTableElement} table that holds its rows */
export function makeSortable(table) {
  const isNumber = [...table.querySelectorAll("thead tr:last-child th")].map((heading) =>
    heading.matches(".n"),
  );
  const rows = [...table.tBodies[0].rows].map((row) => {
    const cells = [...row.cells];
    return {
      keys: cells.map((cell, column) =>
        isNumber[column]
          ? parseFloat(cell.dataset.value ?? cell.textContent ?? "")
          : (cell.textContent ?? ""),
      ),
      text: cells
        .map((cell) => `${cell.textContent} ${cell.title}`)
        .join(" ")
        .toLowerCase(),
      element: () => row,
    };
  });
  showRows(table, rows);
}
