// The bar of views, the tabs of a view, and the choice of the run.

import { findPage, report } from "data.js";
import { make } from "dom.js";
import { searchBox } from "search.js";

const tabs = report.pages.filter((page) => !page.kind);
const viewBar = make("div", { class: "views" });
const tabBar = make("nav", { class: "tabs", "aria-label": "Pages of this view" });
const runChoice = make(
  "select",
  { "aria-label": "Run" },
  ...report.runs.map((run) => new Option(run.label, run.id)),
);
let shown = { run: "", page: "", element: "" };

export function buildNavigation() {
  runChoice.addEventListener("change", () => (location.hash = `#${runChoice.value}/${shown.page}`));
  runChoice.hidden = report.runs.length < 2;
  const tools = make(
    "div",
    { class: "tools" },
    runChoice,
    searchBox(() => shown.run),
  );
  document.querySelector("nav")?.append(viewBar, tools);
  document.querySelector("header")?.after(tabBar);
}

/** @param {import("address.js").Address} address */
export function markNavigation(address) {
  shown = address;
  runChoice.value = address.run;
  const view = findPage(address.page)?.view;
  /** @type {(text: string, page: string, isCurrent: boolean) => HTMLElement} */
  const link = (text, page, isCurrent) =>
    make("a", { href: `#${address.run}/${page}`, "aria-current": isCurrent ? "page" : undefined }, text);
  const firsts = tabs.filter((tab, index) => tab.view !== tabs[index - 1]?.view);
  viewBar.replaceChildren(...firsts.map((tab) => link(tab.view, tab.id, tab.view === view)));
  const own = tabs.filter((tab) => tab.view === view);
  tabBar.replaceChildren(...own.map((tab) => link(tab.title, tab.id, tab.id === address.page)));
  tabBar.hidden = own.length < 2;
}
