// Lets the reader zoom and pan a timeline or heat map, and names what is under the pointer.

import { Span, describeCell, readCells, timeText } from "cells.js";
import { button, make } from "dom.js";
import { paint } from "paint.js";

/** @typedef {import("paint.js").View} View */

/**
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @param {MouseEvent} event
 * @returns {[number, number]} fractions of the cells' width and height
 */
function pointerAt(canvas, view, event) {
  const box = canvas.getBoundingClientRect();
  return [(event.clientX - box.left - view.left) / view.width, (event.clientY - box.top) / view.height];
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @param {() => void} redraw
 * @returns {HTMLElement[]} buttons for the same moves as the keys
 */
function addMoves(canvas, view, redraw) {
  const { across, down, cells } = view;
  const zoomed = cells.columns.length > 0 ? [across, down] : [across];
  const hasManyRows = zoomed.length === 1 && cells.rows.length > 30;
  /** @type {[key: string, symbol: string, label: string, move: () => void][]} */
  const moves = [
    ["+", "+", "Zoom in", () => zoomed.forEach((span) => span.zoom(2))],
    ["-", "−", "Zoom out", () => zoomed.forEach((span) => span.zoom(0.5))],
    ["ArrowLeft", "←", "Move left", () => across.pan(-0.25)],
    ["ArrowRight", "→", "Move right", () => across.pan(0.25)],
    ["ArrowUp", "", "Move up", () => down.pan(-0.25)],
    ["ArrowDown", "", "Move down", () => down.pan(0.25)],
    ["]", hasManyRows ? "Fewer rows" : "", "Zoom into the rows", () => down.zoom(2)],
    ["[", hasManyRows ? "More rows" : "", "Zoom out of the rows", () => down.zoom(0.5)],
    ["0", "Whole", "Show the whole", () => [across, down].forEach((span) => span.zoom(0))],
  ];
  canvas.addEventListener("keydown", (event) => {
    const move = moves.find(([key]) => key === event.key.replace("=", "+"))?.[3];
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move();
    redraw();
  });
  canvas.addEventListener("wheel", (event) => {
    const [x, y] = pointerAt(canvas, view, event);
    const spans = event.shiftKey ? [down] : zoomed;
    const turn = event.shiftKey ? event.deltaY || event.deltaX : event.deltaY;
    const isSideways = !event.shiftKey && Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // With nothing left to zoom out of, the wheel scrolls the page.
    if (x < 0 || ((turn > 0 || isSideways) && spans.every((span) => span.size === span.cells))) return;
    event.preventDefault();
    if (isSideways) across.pan(event.deltaX / view.width);
    else
      for (const span of spans)
        span.zoom(2 ** (-turn / (event.deltaMode === 0 ? 200 : 6)), span === down ? y : x);
    redraw();
  });
  return moves
    .filter(([, symbol]) => symbol)
    .map(([key, symbol, label, move]) => button(symbol, () => (move(), redraw()), `${label} (${key})`));
}

/**
 * Dragging pans, and a click opens the page of the function under the pointer.
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @param {() => void} redraw
 * @returns {HTMLElement} the tip that follows the pointer
 */
function addPointer(canvas, view, redraw) {
  const tip = make("div", { class: "pointed", role: "status", hidden: "" });
  /** @type {[number, number] | undefined} */
  let held;
  let draggedPixels = 0;
  const cellAt = (/** @type {MouseEvent} */ event) => {
    const [x, y] = pointerAt(canvas, view, event);
    const isInside = x >= 0 && x < 1 && y >= 0 && y < 1;
    return isInside ? describeCell(view.cells, view.down.cellAt(y), view.across.cellAt(x)) : undefined;
  };
  canvas.addEventListener("pointerdown", (event) => {
    held = pointerAt(canvas, view, event);
    draggedPixels = 0;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("lostpointercapture", () => (held = undefined));
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    if (held) {
      const [x, y] = pointerAt(canvas, view, event);
      draggedPixels += Math.hypot((held[0] - x) * view.width, (held[1] - y) * view.height);
      view.across.pan(held[0] - x);
      view.down.pan(held[1] - y);
      held = [x, y];
      redraw();
    }
    const cell = cellAt(event);
    tip.hidden = !cell;
    tip.textContent = cell?.lines.join("\n") ?? "";
    tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
  });
  canvas.addEventListener("click", (event) => {
    const page = cellAt(event)?.page;
    if (!page || draggedPixels > 4) return;
    tip.hidden = true;
    location.hash = `${document.body.dataset.address?.split("/")[0]}/${page}`;
  });
  return tip;
}

/** @param {View} view */
function describeView({ cells, across, down }) {
  const step = (cells.end - cells.begin) / cells.width;
  const timeAt = (/** @type {number} */ cell) => timeText(cells, cells.begin + cell * step, step);
  const part = (/** @type {Span} */ span) => `${Math.round(span.size)} of ${span.cells}`;
  const columns =
    cells.columns.length > 0
      ? `${part(across)} columns`
      : `${timeAt(across.from)} to ${timeAt(across.from + across.size)}`;
  return `${columns}, ${part(down)} rows`;
}

/** @param {HTMLElement} figure that holds the cells */
export async function drawRaster(figure) {
  const data = figure.querySelector("script");
  const cells = await readCells(data?.textContent ?? "");
  const rowCount = cells.rows.length;
  const longestLabel = Math.max(...cells.rows.map((label) => label.length));
  const height = Math.min(rowCount * (rowCount <= 8 ? 40 : 18), cells.columns.length > 0 ? 400 : 540);
  const view = { cells, across: new Span(cells.width), down: new Span(rowCount), left: 0, width: 1, height };

  const label = "Drag to move, and turn the wheel to zoom. The keys are +, -, 0 and the arrows.";
  const canvas = make("canvas", { tabindex: "0", role: "img", "aria-label": label });
  const extent = make("span", { class: "extent" });
  const redraw = () => {
    if (canvas.clientWidth === 0) return;
    view.left = Math.round(Math.min(10 + 6.2 * longestLabel, 150, canvas.clientWidth / 3));
    view.width = canvas.clientWidth - view.left;
    extent.textContent = describeView(view);
    paint(canvas, view);
  };
  const hint = make("span", { class: "tip" }, "Turn the wheel to zoom, and drag to move.");
  const bar = make("div", { class: "moves" }, ...addMoves(canvas, view, redraw), extent, hint);
  data?.replaceWith(bar, canvas, addPointer(canvas, view, redraw));
  redraw();
  new ResizeObserver(
    () => canvas.clientWidth !== view.left + view.width && requestAnimationFrame(redraw),
  ).observe(canvas);
}
