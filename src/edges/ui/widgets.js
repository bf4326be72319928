// @ts-check
// The parts that several views are made of.

import { reasonOf } from "./calls.js";
import { go, h, href, submitting } from "./dom.js";

const PATIENCE_MS = 8000;

/** Sorts "Person 2" before "Person 10". */
export const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

/**
 * @param {Element} element
 * @param {...unknown} children As `h` takes them.
 */
export const put = (element, ...children) => element.replaceChildren(...h("div", {}, children).childNodes);

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {object} [properties]
 * @returns {HTMLButtonElement}
 */
export const button = (label, onclick, properties) => h("button", { type: "button", onclick, ...properties }, label);

/**
 * @param {string} label
 * @param {string} name
 * @param {string} [value]
 * @param {object} [properties]
 */
export const field = (label, name, value, properties) =>
  h("label", {}, label, h("input", { id: `field-${name}`, name, value, ...properties }));

/**
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string>} options Each value with its words.
 * @param {string} [chosen]
 */
export function choice(label, name, options, chosen) {
  const items = Object.entries(options).map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text));
  return h("label", {}, label, h("select", { id: `field-${name}`, name }, items));
}

/**
 * The first is chosen at the start.
 * @param {string} legend
 * @param {string} name
 * @param {Record<string, string[]>} options Each value with its words, and what follows from it.
 */
export function radios(legend, name, options) {
  const items = Object.entries(options).map(([value, [text, effect]], at) =>
    h("label", { class: "option" }, h("input", { type: "radio", name, value, checked: at === 0 }),
      h("span", {}, text, effect && h("small", {}, effect))));
  return h("fieldset", {}, h("legend", {}, legend), items);
}

/**
 * @param {HTMLFormElement} form
 * @returns {Record<string, string>}
 */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));

/**
 * A form that puts its values in the address.
 * @param {string} view
 * @param {object} kept Parts of the address that it has no field for.
 * @param {...unknown} children
 */
export function query(view, kept, ...children) {
  const onsubmit = submitting(() => go(href(view, { ...kept, ...valuesOf(form) })));
  /** @type {HTMLFormElement} */
  const form = h("form", { class: "row", onsubmit }, children);
  return form;
}

/**
 * @param {string} title
 * @param {...unknown} tools
 */
export const heading = (title, ...tools) => h("div", { class: "tools title" }, h("h1", {}, title), tools);

/** @param {...unknown} children */
export const warning = (...children) => h("p", { class: "warning" }, children);

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export const failure = (error, retry) =>
  h("div", { class: "failure" }, h("p", { role: "alert" }, reasonOf(error)), button("Try again", retry));

/**
 * A part that loads by itself, so that the rest of its view stays if it is slow or fails.
 * @param {() => Promise<unknown>} load
 * @param {string} [excuse] Said in place of a retry when it is slow, for work that a retry would only queue behind.
 * @returns {HTMLElement}
 */
export function later(load, excuse) {
  const place = h("div", { class: "later" });
  let attempts = 0;
  const attempt = async () => {
    const mine = ++attempts;
    const waiting = h("p", { class: "muted waiting" }, "Waiting for the server… ");
    put(place, waiting);
    const slow = setTimeout(() => waiting.append(excuse ?? button("Try again", attempt)), PATIENCE_MS);
    const shown = await load().catch((error) => failure(error, attempt));
    clearTimeout(slow);
    if (mine === attempts) put(place, shown);
  };
  attempt();
  return place;
}

/**
 * A list that is drawn a part at a time.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} row
 * @param {number} [step]
 */
export function rows(items, row, step = 50) {
  /** @type {HTMLElement} */
  const list = h("ul", { class: "rows" });
  const extend = () => {
    const added = items.slice(list.children.length, list.children.length + step).map(row);
    list.append(...added);
    // The button may be about to go, and the reader's place would go with it.
    if (more.isConnected) added[0].querySelector("a")?.focus();
    const left = items.length - list.children.length;
    [more.hidden, more.textContent] = [left === 0, `Show more (${left.toLocaleString("en")} left)`];
  };
  const more = button("", extend, { class: "more" });
  extend();
  return [list, more];
}
