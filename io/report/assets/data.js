// What render/html.cpp writes about the report's runs, pages and functions.

/**
 * @typedef {{id: string, label: string, isDetailed: boolean}} Run
 * @typedef {{id: string, view: string, title: string, kind: string, about: string, isDetail: boolean}} Page
 *   A tab has no kind.
 * @typedef {[name: string, briefName: string, module: string, source: string, isInlined: number,
 *   symbol: string]} IndexedFunction
 * @typedef {[caller: number, callee: number, percent: string, seconds: string]} Call
 * @typedef {{figures: [number, string[]][], calls: Call[], note: string}} FunctionsOfRun
 * @typedef {{header: [string, string][], functions: IndexedFunction[],
 *   runs: Record<string, FunctionsOfRun>}} Index
 */

/** @type {{firstRun: string, runs: Run[], pages: Page[], index: Index}} */
export const report = JSON.parse(document.querySelector("script.report")?.textContent ?? "");

/**
 * The number of the function whose page has this id, or else -1.
 * @param {string} id
 */
export function functionOfPage(id) {
  const number = Number(/^function-(\d+)$/.exec(id)?.[1] ?? -1);
  return number < report.index.functions.length ? number : -1;
}

/**
 * @param {string} id
 * @returns {Page | undefined}
 */
export function findPage(id) {
  const number = functionOfPage(id);
  if (number < 0) return report.pages.find((page) => page.id === id);
  const [name, , , , isInlined] = report.index.functions[number];
  return {
    id,
    view: "Code",
    title: name,
    kind: isInlined ? "Inlined function" : "Function",
    about: "",
    isDetail: true,
  };
}
