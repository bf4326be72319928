// @ts-check
// Marking words in a text, whatever their case and accents.

import { h } from "./dom.js";

/** @param {string} text */
export const fold = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ς", "σ").replaceAll("ß", "ss");

/** @param {string} [text] */
export const wordsOf = (text = "") => text.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];

/**
 * Where the phrases stand, in order and joined where they overlap.
 * @param {string} text
 * @param {string[]} phrases
 */
export function places(text, phrases) {
  // Folding changes lengths, so each folded unit remembers where it came from.
  /** @type {number[]} */
  const origins = [];
  let [folded, offset] = ["", 0];
  for (const letter of text) {
    folded += letter < "\x80" ? letter.toLowerCase() : fold(letter);
    while (origins.length < folded.length) origins.push(offset);
    offset += letter.length;
  }
  const found = [];
  for (const phrase of phrases.map(fold).filter((phrase) => phrase.trim())) {
    for (let at = folded.indexOf(phrase); at >= 0; at = folded.indexOf(phrase, at + phrase.length)) {
      found.push([origins[at], origins[at + phrase.length] ?? text.length]);
    }
  }
  /** @type {number[][]} */
  const joined = [];
  for (const [start, end] of found.sort((a, b) => a[0] - b[0])) {
    const last = joined.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else joined.push([start, end]);
  }
  return joined;
}

/**
 * @param {string} text
 * @param {string[]} phrases
 * @param {number} [around] The characters to keep on each side of a mark, so that all marks fit on a screen.
 * @returns {(string | HTMLElement)[]}
 */
export function marked(text, phrases, around = Infinity) {
  const parts = [];
  let done = 0;
  /**
   * @param {string} gap
   * @param {number} before
   * @param {number} after
   */
  const cut = (gap, before, after) => {
    if (gap.length <= 2 * around) return gap;
    const letters = [...gap];
    if (letters.length <= before + after) return gap;
    return `${letters.slice(0, before).join("")} … ${letters.slice(letters.length - after).join("")}`;
  };
  for (const [start, end] of phrases.length ? places(text, phrases) : []) {
    parts.push(cut(text.slice(done, start), done ? around : 0, around), h("mark", {}, text.slice(start, end)));
    done = end;
  }
  return [...parts, cut(text.slice(done), done ? around : 2 * around, 0)];
}

/**
 * Marks the phrases in what is already drawn.
 * @param {HTMLElement} element
 * @param {string[]} phrases
 */
export function markIn(element, phrases) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (phrases.length && walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  texts.forEach((text) => text.replaceWith(...marked(text.data, phrases)));
  return element;
}
