// @ts-check
// Finding words in all facts and conversations.

import { get } from "./api.js";
import { count, h, href, muted } from "./dom.js";
import { factRow } from "./facts.js";
import { marked, wordsOf } from "./marks.js";
import { field, heading, later, query, rows } from "./widgets.js";

const MOST = 1000;

/** @param {string} text */
async function found(text) {
  /** @type {{ facts: Wire.Fact[], lines: Wire.MatchingLine[], has_more: boolean }} */
  const { facts, lines, has_more: hasMore } = await get("search", { text, limit: MOST });
  if (!facts.length && !lines.length) return muted("Nothing holds all of these words.");
  /** @param {Wire.MatchingLine} match */
  const lineRow = ({ session_id: session, line, date, text: words }) => h("li", {},
    h("span", {}, h("a", { href: href("conversation", { session, line, text }) }, marked(words, wordsOf(text), 100))),
    h("small", {}, `${session} · ${date}`));
  return [
    hasMore && muted("There are more than these. Add a word to narrow them."),
    facts.length > 0 && [h("h2", {}, count(facts.length, "fact")), rows(facts, (fact) => factRow(fact, text), 20)],
    lines.length > 0 && [h("h2", {}, `${count(lines.length, "line")} of conversations`), rows(lines, lineRow, 20)],
  ];
}

/** @param {Record<string, string>} state */
export async function search({ text }) {
  return h("section", { class: "page" }, heading("Find"),
    query("search", {}, field("Words", "text", text, { type: "search", required: true, "data-first": true }),
      h("button", { class: "primary" }, "Find")),
    text
      ? later(() => found(text))
      : muted("It looks in all facts and conversations, also in what is no longer recalled."));
}
