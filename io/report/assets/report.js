// Sorts, filters and unfolds. The report reads well without it.
"use strict";

/**
 * Orders two cells by their number or their text. A cell without a number comes last in both directions.
 * @param {HTMLTableCellElement} a
 * @param {HTMLTableCellElement} b
 * @param {number} direction 1 for ascending, -1 for descending
 * @returns {number}
 */
function compareCells(a, b, direction) {
  if (!a.classList.contains("number")) return direction * (a.textContent ?? "").localeCompare(b.textContent ?? "");
  const [x, y] = [a.dataset.value, b.dataset.value];
  if (x === undefined || y === undefined) return Number(x === undefined) - Number(y === undefined);
  return direction * (Number(x) - Number(y));
}

/** @param {HTMLTableElement} table */
function makeSortable(table) {
  const body = table.tBodies[0];
  const headings = [...table.querySelectorAll("thead tr:last-child th")];
  for (const [column, heading] of headings.entries()) {
    heading.addEventListener("click", () => {
      const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.classList.contains("number");
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = isDescending ? "descending" : "ascending";
      body.append(...[...body.rows].sort((a, b) => compareCells(a.cells[column], b.cells[column], isDescending ? -1 : 1)));
    });
  }
}

/** @param {HTMLTableElement} table */
function addFilter(table) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length < 8) return;
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter rows" });
  input.ariaLabel = input.placeholder;
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase();
    for (const row of rows) {
      row.hidden = ![...row.cells].some((cell) => `${cell.textContent} ${cell.title}`.toLowerCase().includes(wanted));
    }
  });
  table.parentElement?.before(input);
}

/**
 * Lets a click fold and unfold the rows below a row of a tree.
 * @param {HTMLTableElement} table
 */
function makeFoldable(table) {
  const rows = [...table.tBodies[0].rows];
  const depths = rows.map((row) => Number(row.style.getPropertyValue("--depth")));
  const update = () => {
    let foldedAt = Infinity;
    for (const [index, row] of rows.entries()) {
      row.hidden = depths[index] > foldedAt;
      if (!row.hidden) foldedAt = row.ariaExpanded === "false" ? depths[index] : Infinity;
    }
  };
  for (const [index, row] of rows.entries()) {
    row.ariaExpanded = depths[index + 1] > depths[index] ? (row.ariaExpanded ?? "false") : null;
    if (!row.ariaExpanded) continue;
    row.addEventListener("click", () => {
      const opens = row.ariaExpanded === "false";
      row.ariaExpanded = String(opens);
      // A chain without branches opens in one click.
      for (let next = index + 1; opens && rows[next].ariaExpanded && isOnlyChild(depths, next); next++) {
        rows[next].ariaExpanded = "true";
      }
      update();
    });
  }
  update();
}

/**
 * @param {number[]} depths of the rows of a tree
 * @param {number} index of a first child
 * @returns {boolean}
 */
function isOnlyChild(depths, index) {
  return depths.slice(index + 1).find((depth) => depth <= depths[index]) !== depths[index];
}

/**
 * Widens a box of a flame graph to the whole, or undoes that.
 * @param {HTMLElement} box
 * @param {HTMLElement} graph
 */
function zoom(box, graph) {
  const [at, size] = ["--at", "--size"].map((name) => box.style.getPropertyValue(name));
  const isZoomed = graph.style.getPropertyValue("--from") === at && graph.style.getPropertyValue("--span") === size;
  graph.style.setProperty("--from", isZoomed ? null : at);
  graph.style.setProperty("--span", isZoomed ? null : size);
}

/** @param {string} hash */
function unfold(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement?.closest("details")) fold.open = true;
  target?.scrollIntoView();
}

/**
 * Names the row, the column or time, and the value under the pointer.
 * @param {HTMLImageElement} image
 * @param {MouseEvent} event
 */
function describeCell(image, event) {
  const across = Math.min(event.offsetX / image.width, 0.9999);
  const column = Math.floor(across * image.naturalWidth);
  const row = Math.floor(Math.min(event.offsetY / image.height, 0.9999) * image.naturalHeight);
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  if (!canvas) return;
  canvas.drawImage(image, -column, -row);
  const colour = `rgb(${canvas.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", ")})`;
  const swatches = [...(image.closest(".pictures")?.querySelectorAll("i") ?? [])];
  const { rows, columns, begin, end } = image.dataset;
  const names = (rows ?? "").split("\n").slice(0, -1);
  const seconds = Number(begin) + across * (Number(end) - Number(begin));
  image.title = [
    names[Math.floor((row * names.length) / image.naturalHeight)],
    columns?.split("\n")[column] ?? `${seconds.toPrecision(4)} s`,
    swatches.find((swatch) => swatch.style.color === colour)?.title,
  ].filter(Boolean).join(" · ");
}

for (const image of document.images) image.addEventListener("mousemove", (event) => describeCell(image, event));
for (const table of document.querySelectorAll("table")) {
  if (table.classList.contains("tree")) makeFoldable(table);
  if (!table.classList.contains("sortable")) continue;
  makeSortable(table);
  addFilter(table);
}
document.addEventListener("click", (event) => {
  const { target } = event;
  if (target instanceof HTMLAnchorElement) unfold(target.hash);
  if (target instanceof HTMLElement && target.parentElement?.matches(".flame")) zoom(target, target.parentElement);
});
unfold(location.hash);
