// What Reflection would do now, and what it has done.

import { mayWrite } from "./access.js";
import { ALL, get } from "./api.js";
import { consolidation } from "./consolidate.js";
import { badge, h, href, muted, unlink } from "./dom.js";
import { review } from "./review.js";
import { later, rows } from "./widgets.js";

const link = (fact) => h("a", { href: href("files", { path: fact.path, fact: fact.id }) }, unlink(fact.content));

const finding = (kind, verdict, fact, ...details) =>
  h("li", { class: "finding" }, h("p", {}, h("b", {}, fact.entity), " ", badge(kind, "warn"), badge(verdict)), h("p", { class: "claim" }, link(fact)), details);

export async function reflect() {
  return h("section", { class: "page" },
    h("h1", {}, "Reflection"),
    muted("It looks for facts that are contradicted, stale, repeated or invented. ", mayWrite() ? "Checking changes nothing." : "A check needs a key that may write."),
    mayWrite() && [review(), consolidation()],
    later(earlier));
}

async function earlier() {
  const reviewed = (await get("facts", { status: "all", limit: ALL })).facts.filter((fact) => fact.review);
  const outcome = ({ status, review }) => (status !== "current" ? "Retired" : review.is_doubted ? "Marked" : "Kept");
  return reviewed.length > 0 && [
    h("h2", {}, "Dealt with earlier"),
    h("div", { class: "findings" }, rows(reviewed, (fact) => finding(fact.review.drift, outcome(fact), fact, muted(fact.review.reason)))),
  ];
}
