// Shows the page that the address names, and lets the browser's history return to where the reader was.

import { hashOf, parseAddress } from "address.js";
import { findPage, report } from "data.js";
import { all } from "dom.js";
import { buildNavigation, markNavigation } from "navigation.js";
import { animate, pageAt } from "pages.js";

const main = document.querySelector("main") ?? document.body;
const reportTitle = document.title;

/** @type {Map<string, number>} how far each entry of the history was scrolled */
const scrolled = new Map();
let entry = "";

function show() {
  const address = parseAddress(location.hash, {
    run: report.firstRun,
    page: report.pages[0].id,
    element: "",
  });
  scrolled.set(entry, scrollY);
  entry = history.state ?? String(Math.random());
  history.replaceState(entry, "");

  const page = pageAt(address, main);
  markNavigation(address);
  document.title = `${findPage(address.page)?.title} · ${reportTitle}`;
  document.body.dataset.address = hashOf(address);

  const target = all(page, "[id]").find((element) => element.id === address.element);
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement?.closest("details"))
    fold.open = true;
  if (target && !scrolled.has(entry)) target.scrollIntoView();
  else scrollTo(0, scrolled.get(entry) ?? 0);
  // A link that had the focus has left with its page.
  if (document.activeElement === document.body && scrolled.size > 1) page.focus({ preventScroll: true });
}

/** A printed page has no folds to open. */
function unfoldForPrinting() {
  const closed = [...document.querySelectorAll("details")].filter((fold) =>
    fold.matches(".fold:not([open])"),
  );
  for (const fold of closed) fold.open = true;
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
}

addEventListener("beforeprint", unfoldForPrinting);
if (report.pages.length === 0) {
  animate(main);
  document.body.dataset.address = "#";
} else {
  history.scrollRestoration = "manual";
  buildNavigation();
  addEventListener("popstate", show);
  show();
}
