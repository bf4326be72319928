// @ts-check
// The keyboard and the reader's place: short ways through long lists, Escape, and where the focus lands.

/** @type {string | undefined} */
let wanted;

/**
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
const inMain = (selector) => document.querySelector(`main :is(${selector})`);

/** The pane that scrolls, so that Page Down and the arrows work at once. */
export const focusContent = () => (inMain("article") ?? document.querySelector("main"))?.focus();

/**
 * Names the element that gets the focus when the page has been drawn again.
 * @param {string} id
 */
export function focusNext(id) {
  wanted = id;
}

/**
 * Makes a list one stop for Tab. The arrow keys move inside it.
 * @param {HTMLElement} pane It holds the list, and any filter for it.
 */
export function oneStop(pane) {
  const links = [...pane.querySelectorAll("a")].filter((link) => link.closest(".list"));
  /** @param {HTMLElement | undefined} stop */
  const stopAt = (stop) => links.forEach((link) => (link.tabIndex = link === stop ? 0 : -1));
  const reset = () => {
    const shown = links.filter((link) => !link.closest("[hidden]"));
    stopAt(shown.find((link) => link.ariaCurrent) ?? shown[0]);
  };
  pane.addEventListener("input", reset);
  links.forEach((link) => link.addEventListener("focus", () => stopAt(link)));
  reset();
  return pane;
}

/** Notes the reader's place, and gives the function that finds it again in a page that was drawn anew. */
export function keepPlace() {
  const focused = document.activeElement?.id ?? "";
  const filter = () => /** @type {HTMLInputElement | null} */ (inMain('[aria-label="Files"] input'));
  const typed = filter()?.value;
  const panes = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-scroll]")]);
  const scrolled = new Map(panes().map((pane) => [pane.dataset.scroll, pane.scrollTop]));
  return () => {
    const input = filter();
    if (input && typed) {
      input.value = typed;
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
    panes().forEach((pane) => (pane.scrollTop = scrolled.get(pane.dataset.scroll) ?? 0));
    const again = document.getElementById(wanted ?? (/^(tab-|main$)/.test(focused) ? "" : focused));
    wanted = undefined;
    for (const current of document.querySelectorAll("main :is(.list, .markdown) [aria-current]")) {
      current.scrollIntoView({ block: "nearest" });
    }
    const target = inMain("[data-first]") ?? again;
    if (target?.getClientRects().length) target.focus();
    else focusContent();
    const landing = inMain("[data-land] mark") ?? inMain("[data-land]");
    if (landing) reveal(landing);
  };
}

/** @param {HTMLElement} element */
function reveal(element) {
  const isLow = element.getBoundingClientRect().bottom > innerHeight * 0.7;
  element.scrollIntoView({ block: isLow ? "center" : "nearest" });
}

/** Escape closes what is open, and else leads from the content back to the list beside it. */
function escape() {
  const closer = inMain("[data-escape]");
  const notice = document.getElementById("notice");
  if (closer) closer.click();
  else if (notice?.firstChild) notice.replaceChildren();
  else inMain('.side a[tabindex="0"]')?.focus();
}

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing && !document.querySelector("dialog[open]")) escape();
  });
  // By a double click's second half, another button or a link may lie under the pointer.
  addEventListener("click", (event) => {
    if (event.detail < 2 || !(event.target instanceof Element)) return;
    if (!event.target.closest("button:not(.again), dialog a")) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
}
