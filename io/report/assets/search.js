// Finds any function, loop, region or call site by a part of its name.

import { report } from "data.js";
import { all, make } from "dom.js";

const mostResults = 30;

/**
 * Whole names come first, then those that begin with the words, and within each the hottest.
 * @param {string} wanted in lower case
 */
function findPlaces(wanted) {
  const functions = report.index.functions.map(([name, , module, source, , symbol], number) => ({
    id: `function-${number}`,
    title: name,
    about: `${module} ${source}`,
    symbol,
  }));
  const others = report.pages.map(({ id, title, kind, about, view }) => ({
    id,
    title,
    about: kind ? `${kind} ${about}` : view,
    symbol: "",
  }));
  const places = [...functions, ...others].map((place) => ({ ...place, text: place.title.toLowerCase() }));
  const rank = (/** @type {string} */ text) =>
    text === wanted ? 0 : text.startsWith(wanted) ? 1 : text.includes(wanted) ? 2 : 3;
  // A mangled symbol has the parameters between a name and its suffix.
  const words = wanted.split(/\s+|(?=\._)/);
  return places
    .filter(({ text, about, symbol }) =>
      words.every((word) => `${text} ${about} ${symbol}`.toLowerCase().includes(word)),
    )
    .sort((a, b) => rank(a.text) - rank(b.text));
}

/** @param {() => string} chosenRun */
export function searchBox(chosenRun) {
  const label = "Find a function or loop";
  const input = make("input", { type: "search", placeholder: `${label}  ( / )`, "aria-label": label });
  const list = make("div", { class: "results", hidden: "" });
  const box = make("div", { class: "search", role: "search" }, input, list);

  const update = () => {
    const wanted = input.value.trim().toLowerCase();
    list.hidden = !wanted;
    if (!wanted) return;
    const found = findPlaces(wanted);
    const links = found
      .slice(0, mostResults)
      .map(({ id, title, about }) =>
        make(
          "a",
          { href: `#${chosenRun()}/${id}` },
          make("span", { class: "code" }, title),
          make("small", {}, about),
        ),
      );
    const rest =
      found.length === 0
        ? `Nothing has that name. ${report.index.runs[chosenRun()]?.note ?? ""}`
        : `${found.length - mostResults} more: type more of the name.`;
    list.replaceChildren(
      ...links,
      ...(links.length > 0 && links.length === found.length ? [] : [make("p", {}, rest)]),
    );
  };
  input.addEventListener("input", update);
  input.addEventListener("focus", update);
  // Some browsers do not focus a link that is clicked, and the list would close before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", () => {
    input.value = "";
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  });
  box.addEventListener("focusout", ({ relatedTarget }) => {
    if (!(relatedTarget instanceof Node && box.contains(relatedTarget))) list.hidden = true;
  });
  box.addEventListener("keydown", (event) => {
    const stops = [input, ...all(list, "a")];
    const at = stops.findIndex((stop) => stop === document.activeElement);
    if (event.key === "Enter" && at === 0 && !list.hidden) stops[1]?.click();
    else if (event.key === "ArrowDown") stops[at + 1]?.focus();
    else if (event.key === "ArrowUp") stops[at - 1]?.focus();
    else if (event.key === "Escape") stops[at]?.blur();
    else return;
    event.preventDefault();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    input.focus();
  });
  return box;
}
