// @ts-check
// Why the memory holds a fact, beside its file.

import { mayWrite } from "./access.js";
import { retire, reword } from "./correct.js";
import { badge, h, href, inline, muted, route } from "./dom.js";
import { forget } from "./erase.js";
import { standing } from "./facts.js";
import { focusNext } from "./keys.js";
import { marked, markIn, places, wordsOf } from "./marks.js";
import { button } from "./widgets.js";

const AROUND = 70;
/** @type {Record<string, string>} */
const SOURCES = { user: "said by a person", assistant: "said by the assistant", manual: "written by hand" };

/**
 * @param {Wire.Fact} fact
 * @param {Wire.Line[]} transcript
 */
function said({ evidence }, transcript) {
  if (!evidence?.quotes.length) return muted("No quote is recorded for it.");
  if (!transcript.length) {
    return [h("blockquote", {}, evidence.quote), muted("This quote came with no session, so it is unchecked.")];
  }
  const quotes = evidence.quotes.flatMap((quote) => quote.text.split("\n"));
  const quoted = transcript.filter((line) => line.quoted).map(({ line }) => line);
  // Several quotes leave room for less of the talk around each.
  const near = transcript.filter(({ line }) => quoted.length < 2 || quoted.some((at) => Math.abs(at - line) < 2));
  const lines = near.map(({ line, text, quoted: isQuoted }) => {
    const phrases = !isQuoted ? [] : places(text, quotes).length ? quotes : [text];
    return h("li", { value: line, class: isQuoted && "quoted" }, marked(text, phrases, AROUND));
  });
  const session = evidence.session_id;
  return [
    h("h3", {}, "In session ", h("a", { href: href("conversation", { session, line: quoted[0] }) }, session)),
    h("ol", { class: "transcript", "data-land": true }, lines),
  ];
}

/**
 * @param {{ fact: Wire.Fact, transcript: Wire.Line[], history: Wire.Fact[] }} explained
 * @param {string} path
 * @param {string} [text] Words that were searched for.
 */
export function evidence({ fact, transcript, history }, path, text) {
  const file = href("files", { path });
  const versions = history.map(({ id, content, timestamp, status }) => h("li", { class: status },
    h("a", { href: href("files", { path, fact: id }) }, inline(content)), h("small", {}, timestamp)));
  const close = { class: "button", href: file, "data-escape": true, onclick: () => focusNext(`fact-${fact.id}`) };
  const erase = () => forget("Forget this fact?", { fact_id: fact.id }, href("files"));
  const isCurrent = fact.status === "current";
  return h("aside", { "aria-label": "Evidence", tabindex: -1, "data-first": true },
    h("div", { class: "tools" }, h("h2", {}, route().at ? "Evidence, as it is today" : "Evidence"),
      h("a", close, "Close")),
    markIn(h("p", { class: "claim" }, inline(fact.content)), wordsOf(text)),
    h("p", {}, standing(fact), badge(SOURCES[fact.source] ?? fact.source), fact.timestamp && badge(fact.timestamp),
      fact.expires_at && badge(`until ${fact.expires_at.slice(0, 10)}`)),
    mayWrite() && h("div", { class: "row" },
      isCurrent && [button("Reword", () => reword(fact)), button("Retire", () => retire(fact))],
      button("Forget", erase, { class: "danger" })),
    said(fact, transcript),
    fact.other_evidence?.length
      ? [h("h3", {}, "Also said as"), fact.other_evidence.map(({ quote }) => h("blockquote", {}, quote))]
      : null,
    fact.review && [h("h3", {}, "Reflection"), h("p", {}, fact.review.reason)],
    versions.length > 1 && [h("h3", {}, "Over time"), h("ul", { class: "versions" }, versions)]);
}
