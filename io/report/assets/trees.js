// Folds and unfolds the rows below a row of a tree, by a click or by the keyboard.

import { make } from "dom.js";

/**
 * @param {number[]} depths of the rows of a tree
 * @param {number} index of a first child
 */
function isOnlyChild(depths, index) {
  return depths.slice(index + 1).find((depth) => depth <= depths[index]) !== depths[index];
}

/** @param {HTMLTableElement} table */
export function makeFoldable(table) {
  const rows = [...table.tBodies[0].rows];
  const depths = rows.map((row) => Number(row.style.getPropertyValue("--depth")));
  const toggles = rows.map((row, index) => {
    if (!(depths[index + 1] > depths[index])) return undefined;
    const toggle = make("button", { type: "button", "aria-label": `Rows below ${row.cells[0].textContent}` });
    toggle.ariaExpanded = String("open" in row.dataset);
    row.cells[0].prepend(toggle);
    return toggle;
  });
  const update = () => {
    let foldedAt = Infinity;
    for (const [index, row] of rows.entries()) {
      row.hidden = depths[index] > foldedAt;
      if (!row.hidden) foldedAt = toggles[index]?.ariaExpanded === "false" ? depths[index] : Infinity;
    }
  };
  /** @type {(index: number, opens: boolean) => void} */
  const fold = (index, opens) => {
    const toggle = toggles[index];
    if (!toggle) return;
    toggle.ariaExpanded = String(opens);
    // A chain without branches opens in one step.
    if (opens && isOnlyChild(depths, index + 1)) fold(index + 1, true);
  };
  for (const [index, row] of rows.entries()) {
    row.addEventListener("click", ({ target }) => {
      if (target instanceof HTMLAnchorElement) return;
      fold(index, toggles[index]?.ariaExpanded === "false");
      update();
    });
    row.addEventListener("keydown", (event) => {
      const step = { ArrowDown: rows.slice(index + 1), ArrowUp: rows.slice(0, index).reverse() }[event.key];
      if (event.altKey || !event.key.startsWith("Arrow")) return;
      event.preventDefault();
      if (!step) fold(index, event.key === "ArrowRight");
      update();
      const next = step?.find((other) => !other.hidden)?.querySelector("button, a");
      if (next instanceof HTMLElement) next.focus();
    });
  }
  update();
}
