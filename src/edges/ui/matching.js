// @ts-check
// For Recall: the filters of a question, and how well each result matched it.

import { grant } from "./access.js";
import { landOn } from "./conversation.js";
import { h, href, inline } from "./dom.js";
import { fold, markIn, wordsOf } from "./marks.js";
import { choice, field } from "./widgets.js";

const TYPES = { "": "Everything", fact: "Facts", superseded: "Past facts", timeline: "Summaries", transcript: "Talk" };
const COMMON = new Set(wordsOf("about and are did does for has have her his how she that the was what when where who"));
// Recall matches a word by its first letters too.
const STEM = 4;

/** @param {Record<string, string>} state */
export function filterFields({ type, since, until, labels, shared }) {
  const mayShare = !grant() || Boolean(grant()?.reads?.length);
  return h("details", { class: "search", open: Boolean(type || since || until || labels || shared) },
    h("summary", {}, "Filters"),
    h("div", { class: "row" },
      field("Labels", "labels", labels, { placeholder: "agent_id=shop, topic=food" }),
      choice("Only", "type", TYPES, type),
      field("Said from", "since", since, { type: "date" }), field("Said until", "until", until, { type: "date" }),
      mayShare && field("Shared memories", "shared", shared, { placeholder: grant()?.reads?.join(", ") ?? "team" })));
}

/** @param {string} [text] */
const items = (text = "") => text.split(",").map((item) => item.trim()).filter(Boolean);

/**
 * The fields as `retrieve` takes them.
 * @param {Record<string, string>} state
 */
export function filtersOf({ type, since, until, labels, shared, at }) {
  /** @type {Map<string, unknown[]>} */
  const filters = new Map();
  for (const item of items(labels)) {
    const [, key, value] = item.match(/^([^=]+?)\s*=\s*(.+)$/) ?? [];
    if (!key) throw new Error(`Write a label as key=value, such as agent_id=shop. "${item}" is not one.`);
    // A field cannot tell 3 from "3", so it asks for both.
    const typed = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?)$/.test(value) ? [JSON.parse(value)] : [];
    filters.set(key, [...(filters.get(key) ?? []), value, ...typed]);
  }
  const given = { filters: filters.size ? Object.fromEntries(filters) : undefined, shared: shared && items(shared) };
  return { ...given, types: type && [type], since, until, at };
}

/**
 * A result's text, with the words marked that it shares with the question.
 * @param {Wire.Block} block
 * @param {string} question
 */
export function matched({ content, score }, question) {
  const asked = wordsOf(fold(question)).filter((word) => !/^[a-z]{1,2}$/.test(word) && !COMMON.has(word));
  const stems = new Set(asked.map((word) => word.slice(0, STEM)));
  const shared = wordsOf(content).filter((word) => stems.has(fold(word).slice(0, STEM)));
  return markIn(h("span", {}, inline(content)), score ? shared : []);
}

/** @param {Wire.Block} block */
export const scoreOf = ({ score }) =>
  h("small", { class: "score" }, score ? `score ${score.toFixed(2)}` : score === 0 && "always given");

/** @param {Wire.Block} block */
export function sourceOf({ type, source, content, memory, fact_id: fact, session_id: session }) {
  const label = type === "transcript" && session ? session : source.split("/").pop();
  // A token may recall from a shared memory, but not open it.
  if (memory && grant() && memory !== grant()?.user_id) return h("small", {}, `${memory}: ${label}`);
  if (type !== "transcript" || !session) return h("a", { href: href("files", { path: source, fact }, memory) }, label);
  const quote = content.split("\n")[0].replace(/ _\(.*/, "").slice(0, 40);
  return h("a", { href: href("conversation", { session }, memory), onclick: () => landOn(session, quote) }, label);
}
