// What Reflection would do now, and what it has done.

import { ALL, committed, get, post } from "./api.js";
import { action, badge, count, h, href, muted, notify, unlink } from "./dom.js";

const PLANS = { delete: "Would be retired", annotate: "Would be marked", rewrite: "Would be rewritten", keep: "Would be kept" };

const link = (fact) => h("a", { href: href("files", { path: fact.path, fact: fact.id }) }, unlink(fact.content));

const finding = (kind, verdict, fact, ...details) =>
  h("li", { class: "finding" }, h("p", {}, badge(kind, "warn"), badge(verdict)), h("p", { class: "claim" }, link(fact)), details);

export async function reflect() {
  const reviewed = (await get("facts", { status: "all", limit: ALL })).facts.filter((fact) => fact.review);
  const results = h("div", { "aria-live": "polite" });
  const repair = async () => {
    const { commit, findings } = await post("reflect", {});
    if (commit) committed(`${count(findings.length, "fact")} repaired.`, commit);
    else notify("There was nothing left to repair.");
  };
  // It may ask the model, so it runs only when asked to.
  const check = async () => {
    const { findings, warnings } = await post("reflect", { dry_run: true });
    const listed = findings.map(({ drift_type, action, fact, reason, evidence, rewritten }) =>
      finding(drift_type, PLANS[action], fact, muted(reason), rewritten && muted(`As: ${rewritten}`),
        evidence.fact && h("p", {}, "Against: ", link(evidence.fact), " ", h("small", {}, evidence.fact.timestamp))));
    results.replaceChildren(h("div", {}, warnings.map((warning) => muted(warning)),
      listed.length ? [h("ul", { class: "findings" }, listed), action("Make these repairs", repair, "primary")] : muted("Nothing was found.")));
  };
  const outcome = ({ status, review }) => (status !== "current" ? "Retired" : review.is_doubted ? "Marked" : "Kept");
  return h("section", { class: "page" },
    h("h1", {}, "Reflection"),
    muted("It looks for facts that are contradicted, stale, repeated or invented. Checking changes nothing."),
    action("Check now", check), results,
    reviewed.length > 0 && [
      h("h2", {}, "Dealt with earlier"),
      h("ul", { class: "findings" }, reviewed.map((fact) => finding(fact.review.drift, outcome(fact), fact, muted(fact.review.reason)))),
    ]);
}
