// @ts-check
// All facts in one list: current, retired, or as they stood on a day.

import { mayWrite } from "./access.js";
import { ALL, get } from "./api.js";
import { addFact } from "./correct.js";
import { badge, count, h, href, inline, muted } from "./dom.js";
import { markIn, wordsOf } from "./marks.js";
import { button, field, heading, naturally, query, rows } from "./widgets.js";

/** @type {Record<string, string>} */
const REASONS = {
  changed: "changed",
  ended: "no longer true",
  wrong: "never true",
  withdrawn: "withdrawn",
  reworded: "reworded",
};

/** @param {Wire.Fact} fact */
export const standing = ({ status, reason = "" }) =>
  status === "current" ? badge("current", "good") : badge(`retired: ${REASONS[reason] ?? status}`, "warn");

/**
 * @param {Wire.Fact} fact
 * @param {string} [text] Words to mark, here and where the link leads.
 */
export function factRow(fact, text) {
  const link = h("a", { href: href("files", { path: fact.path, fact: fact.id, text }) }, inline(fact.content));
  const dates = [fact.timestamp, fact.until].filter(Boolean).join(" to ");
  return h("li", {}, h("span", {}, markIn(link, wordsOf(text)), " ", fact.status !== "current" && standing(fact)),
    h("small", {}, [fact.entity, dates].filter(Boolean).join(" · ")));
}

/** @param {"Current" | "Retired" | "Tasks"} chosen */
export function kinds(chosen) {
  const links = { Current: href("facts"), Retired: href("facts", { status: "retired" }), Tasks: href("tasks") };
  return h("nav", { class: "kinds", "aria-label": "Kinds of fact" }, Object.entries(links).map(([label, to]) =>
    h("a", { id: `kind-${label}`, href: to, "aria-current": label === chosen && "page" }, label)));
}

/** @param {Record<string, string>} state */
export async function facts({ status, as_of: day, at, about }) {
  const isRetired = status === "retired";
  /** @type {{ facts: Wire.Fact[] }} */
  const { facts } = await get("facts", { status: isRetired && "all", as_of: day, at, limit: ALL });
  const listed = facts
    .filter((fact) => !isRetired || fact.status !== "current")
    .filter((fact) => !about || fact.entity.toLowerCase().includes(about.toLowerCase()))
    .sort((a, b) => (isRetired && naturally(b.until ?? "", a.until ?? "")) || naturally(a.entity, b.entity));
  const present = h("a", { href: href("facts", { status, about }) }, "Back to today");
  return h("section", { class: "page" },
    heading(day ? `Facts on ${day}` : "Facts", mayWrite() && button("Add a fact", () => addFact())),
    kinds(isRetired ? "Retired" : "Current"),
    query("facts", { status }, field("About", "about", about, { type: "search" }),
      field("On the day", "as_of", day, { type: "date" }), h("button", { id: "show" }, "Show")),
    muted(`${count(listed.length, isRetired ? "retired fact" : "fact")}. `, day && present),
    rows(listed, (fact) => factRow(fact)));
}
