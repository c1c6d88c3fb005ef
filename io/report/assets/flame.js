// Widens a box of a flame graph to the whole. A click on the widened box follows its link.

import { button, make } from "dom.js";

/** @param {HTMLElement} graph */
export function makeZoomable(graph) {
  const about = make("p", { class: "zoomed", role: "status" });
  /** @type {HTMLAnchorElement | undefined} */
  let widened;
  /** @param {HTMLAnchorElement} [box] */
  const zoom = (box) => {
    widened = box;
    graph.style.setProperty("--from", box?.style.getPropertyValue("--at") ?? null);
    graph.style.setProperty("--span", box?.style.getPropertyValue("--size") ?? null);
    about.replaceChildren();
    if (box)
      about.append(
        button("Zoom out", () => zoom()),
        " ",
        make("a", { href: box.hash }, box.title),
      );
  };
  graph.addEventListener("click", (event) => {
    if (!(event.target instanceof HTMLAnchorElement) || event.target === widened) return;
    event.preventDefault();
    zoom(event.target);
  });
  graph.addEventListener("keydown", ({ key }) => key === "Escape" && zoom());
  graph.before(about);
}
