// Puts a page together from the sections that belong to it and to the chosen run.

import { completeLinks } from "address.js";
import { findPage, functionOfPage, report } from "data.js";
import { all, make } from "dom.js";
import { makeZoomable } from "flame.js";
import { fillIndexParts, functionParts } from "functions.js";
import { drawRaster } from "raster.js";
import { makeSortable } from "tables.js";
import { makeFoldable } from "trees.js";

/** @typedef {import("address.js").Address} Address */

/** @type {Map<string, HTMLElement[]>} in their order, by page */
const sectionsOfPage = new Map();
for (const holder of all(document, ".page > *")) {
  const section = holder instanceof HTMLTemplateElement ? holder.content.firstElementChild : holder;
  if (!(section instanceof HTMLElement)) continue;
  const page = section.dataset.page ?? "";
  sectionsOfPage.set(page, [...(sectionsOfPage.get(page) ?? []), section]);
}

/** @type {Map<string, HTMLElement>} they keep their folds, sorting and zoom for a return */
const visitedPages = new Map();
/** @type {WeakMap<HTMLElement, number>} a box forgets how far it was scrolled when its page is taken away */
const scrolledBoxes = new WeakMap();

/**
 * Makes the tables and pictures under `root` answer to the reader. It must be in the document.
 * @param {HTMLElement} root
 */
export function animate(root) {
  for (const table of root.querySelectorAll("table")) {
    if (table.matches(".sortable")) makeSortable(table);
    if (table.matches(".tree")) makeFoldable(table);
  }
  all(root, ".flame").forEach(makeZoomable);
  all(root, ".raster").forEach(drawRaster);
  for (const box of all(root, ".grid.box")) {
    box.tabIndex = 0;
    const [hottest] = all(box, ".hottest");
    if (hottest) box.scrollTop = hottest.offsetTop - box.clientHeight / 2;
  }
}

/**
 * Says why the chosen run has less on a page than other runs, and leads to those.
 * @param {Address} address
 * @param {HTMLElement[]} sections of all runs
 * @returns {HTMLElement[]}
 */
function noticeOfAbsence(address, sections) {
  const others = report.runs.filter((run) => sections.some((section) => section.dataset.run === run.id));
  if (others.length === 0 || others.some((run) => run.id === address.run)) return [];
  const page = findPage(address.page);
  const lacksRoom = page?.isDetail && !report.runs.find((run) => run.id === address.run)?.isDetailed;
  if (
    !lacksRoom &&
    (functionOfPage(address.page) >= 0 ||
      sections.every((section) => section.id === "advice" || !section.dataset.run))
  )
    return [];
  const words = lacksRoom
    ? `To stay small, this report has the details of only some runs. For those of ${address.run}, run `
    : `${address.run} has no data of its own for this page.`;
  const command = make(
    "span",
    { class: "code" },
    `headroom report STORE --run ${address.run} -o ${address.run}.html`,
  );
  const links = others.flatMap((run, index) => [
    index > 0 ? ", " : "",
    make("a", { href: `#${run.id}/` }, run.id),
  ]);
  return [
    make(
      "p",
      { class: "notice" },
      words,
      ...(lacksRoom ? [command, "."] : []),
      " Here you can see ",
      ...links,
      ".",
    ),
  ];
}

/** @param {Address} address */
function buildPage(address) {
  const sections = sectionsOfPage.get(address.page) ?? [];
  const own = sections
    .filter((section) => [address.run, ""].includes(section.dataset.run ?? ""))
    .map((section) => document.importNode(section, true));
  const take = (/** @type {string} */ selector) => own.filter((section) => section.matches(selector));
  const { kind = "", title = "" } = findPage(address.page) ?? {};
  const page = make("div", { class: "page", tabindex: "-1" });
  if (kind) page.append(make("h2", { class: "place" }, make("small", {}, kind), title), ...take(".about"));

  const number = functionOfPage(address.page);
  const parts = number < 0 ? undefined : functionParts(number, address.run, take("#source").length > 0);
  page.append(
    ...(parts?.about ?? []),
    ...noticeOfAbsence(address, sections),
    ...take("#advice"),
    ...(parts?.figures ?? []),
  );
  page.append(
    ...take(":not(.about, #advice, #instructions)"),
    ...(parts?.calls ?? []),
    ...take("#instructions"),
  );
  fillIndexParts(page, address.run);

  for (const heading of all(page, "section[id] > h2, details[id] > summary")) {
    const href = `#${address.run}/${address.page}/${heading.parentElement?.id}`;
    heading.append(make("a", { class: "anchor", href, "aria-label": "Link to this place" }));
  }
  for (const strip of all(page, ".strips a")) strip.ariaCurrent = String(strip.dataset.run === address.run);
  return page;
}

/**
 * Shows the page of an address in `main`.
 * @param {Address} address
 * @param {HTMLElement} main
 * @returns {HTMLElement}
 */
export function pageAt(address, main) {
  for (const box of all(main, ".grid.box")) scrolledBoxes.set(box, box.scrollTop);
  const key = `${address.run}/${address.page}`;
  const visited = visitedPages.get(key);
  const page = visited ?? buildPage(address);
  main.replaceChildren(page);
  if (visited) {
    for (const box of all(page, ".grid.box")) box.scrollTop = scrolledBoxes.get(box) ?? 0;
    return page;
  }
  visitedPages.set(key, page);
  completeLinks(page, address);
  animate(page);
  return page;
}
