// An address is "#run/page", with "/element" for a place within the page.

import { findPage, report } from "data.js";

/** @typedef {{run: string, page: string, element: string}} Address */

/**
 * A link in the report may leave out the run or the page, which are then those of `from`.
 * @param {string} hash
 * @param {Address} from
 * @returns {Address}
 */
export function parseAddress(hash, from) {
  const parts = hash.replace(/^#/, "").split("/");
  const [run, page, element = ""] = parts.length > 1 ? parts : [from.run, parts[0]];
  return {
    run: report.runs.some((known) => known.id === run) ? run : from.run,
    page: findPage(page) ? page : from.page,
    element,
  };
}

/** @param {Address} address */
export function hashOf({ run, page, element }) {
  return `#${run}/${page}${element && "/"}${element}`;
}

/**
 * Spells out the links under `root`, so that a copied one leads to the same place.
 * @param {ParentNode} root
 * @param {Address} from
 */
export function completeLinks(root, from) {
  for (const link of root.querySelectorAll("a")) {
    link.setAttribute("href", hashOf(parseAddress(link.getAttribute("href") ?? "", from)));
  }
}
