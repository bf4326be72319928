// @ts-check
// Showing what a change does to the facts.

import { badge, h, href, inline } from "./dom.js";
import { rows } from "./widgets.js";

/**
 * @param {Wire.FactChanges} changes
 * @returns {unknown} Nothing if no fact changes.
 */
export function factChanges({ added, removed, changed, marked = [] }) {
  /** @type {[Wire.Fact, ...unknown[]][]} */
  const lines = [];
  /**
   * @param {"ins" | "del" | "span"} tag
   * @param {Wire.Fact} fact
   */
  const words = (tag, fact) => h(tag, {}, inline(fact.content));
  // Colour alone would not tell a screen reader, or every eye, which way it goes.
  /** @param {string} text */
  const verb = (text) => h("small", {}, `${text} `);
  for (const fact of added) lines.push([fact, verb("gains"), words("ins", fact)]);
  for (const pair of changed) lines.push([pair.new, words("del", pair.old), " → ", words("ins", pair.new)]);
  for (const fact of removed) lines.push([fact, verb("loses"), words("del", fact)]);
  for (const fact of marked) {
    const note = fact.review?.is_doubted ? badge(`marked: ${fact.review.drift}`, "warn") : badge("not marked", "good");
    lines.push([fact, words("span", fact), " ", note]);
  }
  const list = rows(lines, ([fact, ...parts]) =>
    h("li", {}, h("a", { href: href("files", { fact: fact.id, path: fact.path }) }, fact.entity), parts), 200);
  return lines.length > 0 && h("div", { class: "changes" }, list);
}

/**
 * @param {string} text
 * @param {string[]} names
 */
export const named = (text, names) => names.length > 0 && h("p", {}, `${text}: `, h("b", {}, names.join(", ")));
