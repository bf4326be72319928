// @ts-check
// A picture that opens at its true size, so that its names can be read, and is zoomed and moved from there.

import { h } from "./dom.js";
import { button } from "./widgets.js";

const [STEP, LEAST, MOST] = [1.25, 0.25, 4];

/** @param {SVGSVGElement} picture One unit of its view box is a pixel. */
export function zoomable(picture) {
  const { width, height } = picture.viewBox.baseVal;
  /** @type {HTMLElement} */
  const pane = h("div", { class: "canvas", tabindex: 0, role: "group", "aria-label": "Picture" }, picture);
  let scale = 1;
  /** @param {number} wanted */
  const zoom = (wanted) => {
    const middle = [pane.scrollLeft + pane.clientWidth / 2, pane.scrollTop + pane.clientHeight / 2];
    const [x, y] = [middle[0] / pane.scrollWidth, middle[1] / pane.scrollHeight];
    scale = Math.min(MOST, Math.max(LEAST, wanted));
    picture.setAttribute("width", String(width * scale));
    picture.setAttribute("height", String(height * scale));
    reset.textContent = `${Math.round(scale * 100)}%`;
    pane.scrollTo(x * pane.scrollWidth - pane.clientWidth / 2, y * pane.scrollHeight - pane.clientHeight / 2);
  };
  const reset = button("", () => zoom(1), { title: "Back to the true size" });
  pane.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoom(scale * Math.exp(-event.deltaY / 300));
  }, { passive: false });
  pane.addEventListener("pointermove", (event) => {
    if (event.buttons === 1 && event.pointerType === "mouse") pane.scrollBy(-event.movementX, -event.movementY);
  });
  zoom(1);
  // It has no size until it is on the page.
  new ResizeObserver((_, observer) => {
    if (!pane.clientWidth) return;
    observer.disconnect();
    picture.querySelector(".centre, a")?.scrollIntoView({ block: "center", inline: "center" });
  }).observe(pane);
  return h("div", { class: "zoomable" },
    h("div", { class: "zoom" },
      button("−", () => zoom(scale / STEP), { class: "again", "aria-label": "Zoom out" }), reset,
      button("+", () => zoom(scale * STEP), { class: "again", "aria-label": "Zoom in" })),
    pane);
}
