// Trying a question.

import { post } from "./api.js";
import { badge, count, go, h, href, inline, muted, submitting } from "./dom.js";

export async function recall({ query, max_tokens = "2000", as_of }) {
  const field = (label, name, value, properties) => h("label", {}, label, h("input", { id: name, name, value, ...properties }));
  const form = h("form", { class: "row", onsubmit: submitting(() => go(href("recall", Object.fromEntries(new FormData(form))))) },
    field("Question", "query", query, { type: "search", required: true, "data-first": true }),
    field("Tokens", "max_tokens", max_tokens, { type: "number", min: 1 }),
    field("As of", "as_of", as_of, { type: "date" }),
    h("button", { class: "primary" }, "Recall"));
  const result = query ? await recalled({ query, max_tokens, as_of }) : muted("See what an agent would be given for a question.");
  return h("section", { class: "page" }, h("h1", {}, "Try a question"), form, result);
}

async function recalled(question) {
  const { text, tokens, blocks } = await post("retrieve", question);
  const rows = blocks.map(({ type, source, content, date, fact_id: fact }) =>
    h("li", {}, badge(type, { fact: "good", superseded: "warn" }[type]), h("span", {}, inline(content)),
      h("a", { href: href("files", { path: source, fact }) }, source.split("/").pop()), h("small", {}, date)));
  return [
    muted(`${count(blocks.length, "item")}, in about ${tokens} tokens.`),
    h("ul", { class: "recalled" }, rows),
    h("details", { class: "patch" }, h("summary", {}, "The text for the prompt"), h("pre", {}, h("span", {}, text))),
  ];
}
