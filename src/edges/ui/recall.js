// Trying a question.

import { post } from "./api.js";
import { badge, count, go, h, href, muted, submitting } from "./dom.js";
import { filterFields, filtersOf, matched, scoreOf, sourceOf } from "./matching.js";
import { later } from "./widgets.js";

export async function recall({ query, max_tokens = "2000", as_of, ...state }) {
  const field = (label, name, value, properties) => h("label", {}, label, h("input", { id: name, name, value, ...properties }));
  const form = h("form", { class: "row", onsubmit: submitting(() => go(href("recall", Object.fromEntries(new FormData(form))))) },
    field("Question", "query", query, { type: "search", required: true, "data-first": true }),
    field("Tokens", "max_tokens", max_tokens, { type: "number", min: 1 }),
    field("As of", "as_of", as_of, { type: "date" }),
    h("button", { class: "primary" }, "Recall"), filterFields(state));
  const result = query ? later(async () => recalled({ query, max_tokens, as_of, ...filtersOf(state) })) : muted("See what an agent would be given for a question.");
  return h("section", { class: "page" }, h("h1", {}, "Try a question"), form, result);
}

async function recalled(question) {
  const { text, tokens, blocks } = await post("retrieve", question);
  const rows = blocks.map((block) =>
    h("li", {}, badge(block.type, { fact: "good", superseded: "warn" }[block.type]), matched(block, question.query),
      scoreOf(block), sourceOf(block), h("small", {}, block.date)));
  return [
    muted(`${count(blocks.length, "item")}, in about ${tokens} tokens.`),
    h("ul", { class: "recalled" }, rows),
    h("details", { class: "patch" }, h("summary", {}, "The text for the prompt"), h("pre", {}, h("span", {}, text))),
  ];
}
