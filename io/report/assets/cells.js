// The cells of a timeline or heat map, as render/raster.cpp writes them, and the part of them that is in view.

/**
 * @typedef {object} Cells
 * @property {string[]} rows their labels
 * @property {string[]} columns none for a timeline
 * @property {number} begin in seconds
 * @property {number} end
 * @property {[name: string, colour: string, page: string][]} inks
 * @property {number[][]} mixes the ink of a function, and then pairs of an ink and its percentage
 * @property {boolean} isGradient
 * @property {Uint32Array} grid places in `mixes`, row by row
 * @property {number} width
 */

/**
 * @param {string} json
 * @returns {Promise<Cells>}
 */
export async function readCells(json) {
  const data = JSON.parse(json);
  const packed = new Blob([Uint8Array.from(atob(data.cells), (letter) => letter.charCodeAt(0))]);
  const unpacked = new Response(packed.stream().pipeThrough(new DecompressionStream("deflate")));
  const bytes = new Uint8Array(await unpacked.arrayBuffer());
  const count = bytes.length / 3;
  const grid = new Uint32Array(count).map(
    (_, at) => bytes[at] | (bytes[count + at] << 8) | (bytes[2 * count + at] << 16),
  );
  return { ...data, grid, width: count / data.rows.length };
}

/** The visible stretch of the rows or of the columns, in cells. */
export class Span {
  /** @param {number} cells */
  constructor(cells) {
    this.cells = cells;
    this.from = 0;
    this.size = cells;
  }

  /**
   * @param {number} factor above 1 zooms in
   * @param {number} around the fraction of the view that stays in place
   */
  zoom(factor, around = 0.5) {
    const size = Math.min(Math.max(this.size / factor, 4), this.cells);
    this.from += around * (this.size - size);
    this.size = size;
    this.pan(0);
  }

  /** @param {number} fraction of the view */
  pan(fraction) {
    this.from = Math.min(Math.max(this.from + fraction * this.size, 0), this.cells - this.size);
  }

  /** @param {number} fraction of the view */
  cellAt(fraction) {
    return Math.min(Math.floor(this.from + fraction * this.size), this.cells - 1);
  }

  /**
   * Shares out `length` pixels. A band is one cell, or one pixel with the cells that it covers.
   * @param {number} length
   * @returns {{first: number, end: number, begin: number, stop: number}[]} cells, and then pixels
   */
  bands(length) {
    const pixelOf = (/** @type {number} */ cell) =>
      Math.min(Math.max(Math.round(((cell - this.from) / this.size) * length), 0), length);
    const last = Math.min(Math.ceil(this.from + this.size), this.cells);
    const bands = [];
    for (let first = Math.floor(this.from), end = first + 1; end <= last; end++) {
      if (pixelOf(end) === pixelOf(first)) continue;
      bands.push({ first, end, begin: pixelOf(first), stop: pixelOf(end) });
      first = end;
    }
    return bands;
  }
}

/**
 * A time in the unit that suits the length of the picture.
 * @param {Cells} cells
 * @param {number} seconds
 * @param {number} step in seconds, which the digits tell apart
 */
export function timeText(cells, seconds, step) {
  const [scale, unit] = cells.end >= 1 ? [1, "s"] : cells.end >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  const decimals = Math.min(Math.max(-Math.floor(Math.log10(step * scale) + 1e-9), 0), 9) || 0;
  return `${(Math.max(seconds, 0) * scale).toFixed(decimals)} ${unit}`;
}

/**
 * In words: the place of a cell, and then what it holds.
 * @param {Cells} cells
 * @param {number} row
 * @param {number} column
 * @returns {{lines: string[], page: string}} and the page of its function, if it has one
 */
export function describeCell(cells, row, column) {
  const step = (cells.end - cells.begin) / cells.width;
  const [functionInk, ...parts] = cells.mixes[cells.grid[row * cells.width + column]];
  const lines = [
    `${cells.rows[row]} · ${cells.columns[column] ?? timeText(cells, cells.begin + column * step, step)}`,
  ];
  if (functionInk) lines.push(`Mostly in or under ${cells.inks[functionInk][0]}`);
  for (let part = 0; part < parts.length; part += 2) {
    const name = parts[part] === functionInk ? "computing" : cells.inks[parts[part]][0];
    lines.push(parts[part + 1] === 100 ? name : `${parts[part + 1]}% ${name}`);
  }
  if (parts.length === 0 && cells.inks[0][0]) lines.push(cells.inks[0][0]);
  return { lines, page: cells.inks[functionInk][2] };
}
