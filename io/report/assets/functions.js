// The list of all functions and the core of each one's page, from the report's index.

import { report } from "data.js";
import { all, make } from "dom.js";
import { showRows } from "tables.js";

/** @typedef {import("data.js").Call} Call */

const { header, functions, runs } = report.index;
// Places in `header`.
const allColumns = [...header.keys()];
const listedColumns = allColumns.slice(0, 8);
const rankColumns = allColumns.slice(4, 8);

/**
 * @param {number} number of a function
 * @param {string} run
 * @returns {string[] | undefined} by column
 */
function figuresOf(number, run) {
  return runs[run]?.figures.find(([each]) => each === number)?.[1];
}

/** @type {(number: number, run: string) => HTMLElement} */
function nameCell(number, run) {
  const [name, briefName, , , isInlined] = functions[number];
  const link = make("a", { href: `#${run}/function-${number}` }, briefName || name);
  const mark = make("span", { class: "muted" }, isInlined ? " inlined" : "");
  return make("td", { class: "code", title: briefName ? name : undefined }, link, mark);
}

/** @type {(text: string | undefined, barPercent?: number) => HTMLElement} */
function numberCell(text, barPercent) {
  if (!text) return make("td", { class: "n muted" }, "–");
  return make("td", barPercent ? { class: "n bar", style: `--share:${barPercent}%` } : { class: "n" }, text);
}

/** @type {(figures: string[], columns: number[]) => HTMLElement[]} */
function figureCells(figures, columns) {
  const barOf = (/** @type {number} */ column) =>
    header[column][0].endsWith("(%)") ? Number(figures[column]) : 0;
  return columns.map((column) => numberCell(figures[column], barOf(column)));
}

/** @type {(labels: string[], numbers: string[][], rows: HTMLElement[][]) => HTMLTableElement} */
function makeTable(labels, numbers, rows) {
  const headings = [
    ...labels.map((text) => make("th", {}, text)),
    ...numbers.map(([text, title]) => make("th", { class: "n", title }, text)),
  ];
  const body = make("tbody", {}, ...rows.map((cells) => make("tr", {}, ...cells)));
  return make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body);
}

const inBox = (/** @type {HTMLTableElement} */ table) => make("div", { class: "grid" }, table);

/** @type {(rows: string[][], columns: number[]) => number[]} those that some row has a figure in */
function filledColumns(rows, columns) {
  return columns.filter((column) => rows.some((figures) => figures[column]));
}

/** @type {(holder: HTMLElement, run: string) => void} */
function listFunctions(holder, run) {
  const { figures, note } = runs[run];
  const columns = filledColumns(
    figures.map(([, cells]) => cells),
    listedColumns,
  );
  const labels = figures.some(([number]) => functions[number][2]) ? ["Function", "Module"] : ["Function"];
  const table = makeTable(
    labels,
    columns.map((column) => header[column]),
    [],
  );
  holder.append(inBox(table), make("p", { class: "muted" }, note));
  const rows = figures.map(([number, cells]) => {
    const [name, , module, source, , symbol] = functions[number];
    const labelCells = () => [
      nameCell(number, run),
      make("td", { class: "muted", title: source || undefined }, module),
    ];
    return {
      keys: [
        ...[name, module].slice(0, labels.length),
        ...columns.map((column) => parseFloat(cells[column])),
      ],
      text: `${name} ${module} ${source} ${symbol}`.toLowerCase(),
      element: () => make("tr", {}, ...labelCells().slice(0, labels.length), ...figureCells(cells, columns)),
    };
  });
  showRows(table, rows);
}

/**
 * @param {number} number of a function
 * @param {string} run
 * @param {0 | 1} other 0 for its callers, and 1 for its callees
 * @returns {HTMLElement[]} nothing if there are none
 */
function callsOf(number, run, other) {
  const calls = runs[run]?.calls.filter((call) => call[1 - other] === number) ?? [];
  if (calls.length === 0) return [];
  const hint = "Of the CPU time: in the callee and below it, when called from there.";
  const table = makeTable(
    [other === 0 ? "Called by" : "Calls"],
    [
      ["Time (%)", hint],
      ["Time (s)", hint],
    ],
    [],
  );
  const holder = make("div", {}, inBox(table));
  const rows = calls.map((call) => ({
    keys: [functions[call[other]][0], Number(call[2]), Number(call[3])],
    text: functions[call[other]][0].toLowerCase(),
    element: () =>
      make("tr", {}, nameCell(call[other], run), numberCell(call[2], Number(call[2])), numberCell(call[3])),
  }));
  showRows(table, rows);
  return [holder];
}

/** @type {(holder: HTMLElement, run: string) => void} */
function describeSurroundings(holder, run) {
  const number = Number(holder.dataset.function);
  const figures = figuresOf(number, run) ?? [];
  const columns = filledColumns([figures], [0, 2, ...rankColumns]);
  const row = [nameCell(number, run), ...figureCells(figures, columns)];
  holder.append(
    inBox(
      makeTable(
        ["Function"],
        columns.map((column) => header[column]),
        [row],
      ),
    ),
    ...callsOf(number, run, 0),
  );
}

/**
 * Draws what a page's sections leave to the index.
 * @param {HTMLElement} page
 * @param {string} run
 */
export function fillIndexParts(page, run) {
  for (const holder of all(page, ".all-functions")) listFunctions(holder, run);
  for (const holder of all(page, ".surroundings")) describeSurroundings(holder, run);
}

/** @type {(id: string, title: string, ...content: Node[]) => HTMLElement} */
const section = (id, title, ...content) => make("section", { id }, make("h2", {}, title), ...content);
const remark = (/** @type {string} */ text) => make("p", { class: "muted" }, text);

/** @type {(number: number) => HTMLElement[]} */
function timeByRun(number) {
  if (report.runs.length < 2) return [];
  const rows = report.runs.map((run) => figuresOf(number, run.id) ?? []);
  const columns = filledColumns(rows, [0, 1, 2, 3, 6]);
  const cells = report.runs.map((run, index) => [
    make("td", {}, make("a", { href: `#${run.id}/` }, run.label)),
    ...figureCells(rows[index], columns),
  ]);
  return [
    section(
      "by-run",
      "Time by run",
      inBox(
        makeTable(
          ["Run"],
          columns.map((column) => header[column]),
          cells,
        ),
      ),
    ),
  ];
}

/**
 * The parts of a function's page that stand before and after its source.
 * @param {number} number
 * @param {string} run
 * @param {boolean} hasSource
 * @returns {{about: HTMLElement[], figures: HTMLElement[], calls: HTMLElement[]}}
 */
export function functionParts(number, run, hasSource) {
  const [, , module, source] = functions[number];
  const about = [
    make(
      "p",
      { class: "about" },
      [source, module, hasSource ? "" : "no source text in this report"].filter(Boolean).join(" · "),
    ),
  ];
  const figures = figuresOf(number, run);
  if (!figures) {
    const absence = make(
      "p",
      { class: "notice" },
      runs[run]?.note
        ? `It is not among the functions of ${run} here. ${runs[run].note}`
        : `${run} has no time in this function.`,
    );
    return { about, figures: [absence], calls: timeByRun(number) };
  }
  const columns = filledColumns([figures], allColumns);
  const table = makeTable(
    [],
    columns.map((column) => header[column]),
    [figureCells(figures, columns)],
  );
  const calls = [...callsOf(number, run, 0), ...callsOf(number, run, 1)];
  const content =
    calls.length > 0
      ? make("div", { class: "beside" }, ...calls)
      : remark("The call trees show no call to it or from it.");
  return {
    about,
    figures: [make("section", { id: "figures" }, inBox(table))],
    calls: [section("calls", "Callers and callees", content), ...timeByRun(number)],
  };
}
