// Paints the visible cells of a timeline or heat map, with their axes. The colours of the axes suit a light and
// a dark page, and a blank cell lets the page show through.

import { timeText } from "cells.js";

/**
 * @typedef {import("cells.js").Cells} Cells
 * @typedef {import("cells.js").Span} Span
 * @typedef {{cells: Cells, across: Span, down: Span, left: number, width: number, height: number}} View
 *   `left` is the room for the rows' labels, and the other two are the pixels of the cells
 */

const axisColour = "#7b8794";
const letterHeight = 14;

/** @param {string} colour "#rrggbb" */
const channelsOf = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

/**
 * Where a pixel covers several cells or a cell several inks, a high row stacks them and a low one blends them.
 * @param {View} view
 * @returns {ImageData}
 */
function cellImage({ cells, across, down, width, height }) {
  const image = new ImageData(width, height);
  const colours = [...new Set(cells.inks.map(([, colour]) => colour))];
  const colourOfInk = cells.inks.map(([, colour]) => colours.indexOf(colour));
  const channels = colours.map(channelsOf);
  const shares = new Float32Array(colours.length);
  const pixels = new Uint32Array(image.data.buffer);
  /** @type {(rgb: number[], alpha: number) => number} */
  const pixelOf = ([red, green, blue], alpha) =>
    red | (green << 8) | (blue << 16) | (Math.min(alpha, 255) << 24);
  const columns = across.bands(width);
  for (const row of down.bands(height)) {
    const high = row.stop - row.begin - (row.stop - row.begin >= 8 && !cells.isGradient ? 1 : 0);
    for (const column of columns) {
      const weight = 0.01 / ((row.end - row.first) * (column.end - column.first));
      for (let y = row.first; y < row.end; y++) {
        for (let x = column.first; x < column.end; x++) {
          const mix = cells.mixes[cells.grid[y * cells.width + x]];
          for (let part = 1; part < mix.length; part += 2)
            shares[colourOfInk[mix[part]]] += weight * mix[part + 1];
        }
      }
      /** @type {(from: number, to: number, pixel: number) => void} fractions of the row, from its bottom */
      const fill = (from, to, pixel) => {
        for (let y = Math.round(from * high); y < Math.min(Math.round(to * high), high); y++) {
          const start = (row.begin + high - 1 - y) * width;
          pixels.fill(pixel, start + column.begin, start + column.stop);
        }
      };
      const isStacked = high >= 5 && !cells.isGradient;
      const sums = [0, 0, 0];
      let filled = 0;
      for (let colour = 0; colour < shares.length; colour++) {
        const share = shares[colour];
        if (share === 0) continue;
        if (isStacked) fill(filled, filled + share, pixelOf(channels[colour], 255));
        for (let channel = 0; channel < 3; channel++) sums[channel] += share * channels[colour][channel];
        filled += share;
        shares[colour] = 0;
      }
      if (!isStacked && filled > 0)
        fill(
          0,
          1,
          pixelOf(
            sums.map((sum) => sum / filled),
            cells.isGradient ? 255 : 255.5 * filled,
          ),
        );
    }
  }
  return image;
}

/**
 * Writes the name or value of each stretch of cells that has room for it.
 * @param {CanvasRenderingContext2D} pen
 * @param {View} view
 */
function writeInCells(pen, { cells, across, down, left, width, height }) {
  if (height / down.size < letterHeight) return;
  const mainInks = cells.mixes.map((mix) => mix.find((_, at) => at % 2 === 1 && mix[at + 1] >= 70) ?? 0);
  const columns = across.bands(width);
  pen.textAlign = "left";
  for (const row of down.bands(height).filter((band) => band.stop - band.begin >= letterHeight)) {
    const inks = columns.map((column) => mainInks[cells.grid[row.first * cells.width + column.first]]);
    for (let first = 0, end = 1; first < inks.length; first = end++) {
      while (inks[end] === inks[first] && !cells.isGradient) end++;
      const [name, colour] = cells.inks[inks[first]];
      const text = cells.isGradient ? name.split(" ")[0] : name;
      const room = columns[end - 1].stop - columns[first].begin - 6;
      if (inks[first] === 0 || room < 10 || pen.measureText(text).width > room) continue;
      pen.fillStyle = channelsOf(colour)[1] < 160 ? "#fff" : "#000";
      pen.fillText(text, left + columns[first].begin + 3, (row.begin + row.stop) / 2 + 1);
    }
  }
}

/**
 * A bin "[1,200.50..1,300.00)" is marked on the axis by its start.
 * @param {View} view
 * @returns {[fraction: number, label: string][]}
 */
function columnMarks({ cells, across, width }) {
  if (cells.columns.length > 0) {
    const labelOf = (/** @type {number} */ column) =>
      cells.columns[column].replace(/^\[(.*?)(\.0+)?\.\..*/, "$1");
    return across.bands(width).map((band) => [band.begin / width, labelOf(band.first)]);
  }
  const secondsOf = (/** @type {number} */ count) => (count * (cells.end - cells.begin)) / cells.width;
  const [from, length] = [cells.begin + secondsOf(across.from), secondsOf(across.size)];
  if (!(length > 0)) return [];
  const rough = (length * 90) / width;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
  const times = Array.from(
    { length: Math.ceil(length / step) + 1 },
    (_, tick) => (Math.ceil(from / step) + tick) * step,
  );
  return times.map((time) => [(time - from) / length, timeText(cells, time, step)]);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {View} view
 */
function writeAxes(pen, view) {
  const { cells, down, left, width, height } = view;
  pen.fillStyle = axisColour;
  pen.textAlign = "right";
  let free = 0;
  for (const row of down.bands(height)) {
    const middle = (row.begin + row.stop) / 2;
    if (middle - 5 < free) continue;
    pen.fillText(cells.rows[row.first], left - 6, middle + 1, left - 6);
    free = middle + letterHeight - 6;
  }
  pen.textAlign = "left";
  free = 0;
  for (const [fraction, label] of columnMarks(view)) {
    const x = fraction * width;
    const end = x + 4 + pen.measureText(label).width;
    if (x < free || end > width) continue;
    pen.fillRect(left + x, height, 1, 6);
    pen.fillText(label, left + x + 3, height + 12);
    free = end + 10;
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 */
export function paint(canvas, view) {
  const [width, height] = [view.left + view.width, view.height + 22];
  const scale = Math.ceil(devicePixelRatio);
  [canvas.width, canvas.height] = [scale * width, scale * height];
  const pen = canvas.getContext("2d");
  const cells = new OffscreenCanvas(view.width, view.height);
  if (!pen) return;
  cells.getContext("2d")?.putImageData(cellImage(view), 0, 0);
  pen.scale(scale, scale);
  pen.imageSmoothingEnabled = false;
  pen.fillStyle = `${axisColour}22`;
  pen.fillRect(view.left, 0, view.width, view.height);
  pen.drawImage(cells, view.left, 0);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  writeInCells(pen, view);
  writeAxes(pen, view);
}
