// @ts-check
// Reflection's findings, each accepted or rejected alone. What is sent is the id of what was shown.

import { post } from "./api.js";
import { here, isError, write } from "./calls.js";
import { action, badge, count, go, h, href, inline, muted } from "./dom.js";
import { focusNext } from "./keys.js";
import { announce } from "./undo.js";
import { warning } from "./widgets.js";

/** @type {Record<string, string>} */
const REPAIRS = { delete: "retire it", annotate: "mark it", rewrite: "rewrite it" };

/** @typedef {import("./calls.js").Origin} Origin */
/** @typedef {{ finding: Wire.Finding, repairs: Wire.Finding[], isProposed: boolean, isStale?: boolean }} Card */

/** @type {Map<string, { cards: Card[], warnings: string[] }>} By user. A check may cost tokens, so Back keeps it. */
const checks = new Map();
addEventListener("erased", () => checks.clear());

/** It may ask the model, so it runs only when asked to. */
async function check() {
  const { user, address } = here();
  /** @type {{ findings: Wire.Finding[], waiting?: Wire.Finding[], warnings: string[] }} */
  const { findings, waiting = [], warnings } = await post("reflect", { dry_run: true });
  /** @type {Map<string, Card>} A fact may have a finding, and also wait for a person to retire it. */
  const cards = new Map();
  for (const finding of [...findings, ...waiting]) {
    const isProposed = finding.action !== "keep" && findings.includes(finding);
    const card = cards.get(finding.fact.id) ?? { finding, repairs: [], isProposed };
    const isNew = !card.repairs.some((repair) => repair.action === finding.action);
    if (finding.id && finding.action !== "keep" && isNew) card.repairs.push(finding);
    cards.set(finding.fact.id, card);
  }
  checks.set(user, { cards: [...cards.values()], warnings });
  focusNext("findings");
  if (location.hash === address) go(address);
}

/**
 * @param {Origin} origin
 * @param {Card[]} cards
 * @param {{ accept: unknown[] } | { reject: unknown[] }} verdict
 * @param {string} text
 */
async function settle(origin, cards, verdict, text) {
  // The reader goes on at the next finding, and not at the top of a long list.
  const all = checks.get(origin.user)?.cards ?? [];
  const next = all.slice(all.indexOf(cards[0])).find((card) => !cards.includes(card));
  try {
    const reply = await write("POST", "reflect", verdict, origin);
    const kept = checks.get(origin.user);
    if (kept) kept.cards = kept.cards.filter((card) => !cards.includes(card));
    focusNext(next ? idOf(next) : "findings");
    announce(text, reply);
  } catch (error) {
    if (!isError(error, "conflict")) throw error;
    if (cards.length > 1) throw new Error("One no longer fits, so nothing was changed. Check again.", { cause: error });
    cards[0].isStale = true;
    focusNext(idOf(cards[0]));
    if (location.hash === origin.address) go(origin.address);
  }
}

/** @param {Card} card */
const idOf = (card) => `finding-${card.finding.fact.id}`;

/** @param {Wire.Examined} fact */
const link = (fact) => h("a", { href: href("files", { path: fact.path, fact: fact.id }) }, inline(fact.content));

/** @param {Card} card */
function shown(card) {
  const origin = here();
  const { id, entity, drift_type: kind, fact, reason, evidence, rewritten } = card.finding;
  const accepting = card.repairs.map((repair) => action(`Accept: ${REPAIRS[repair.action]}`,
    () => settle(origin, [card], { accept: [repair.id] }, "The repair was made.")));
  const rejecting = id && action("Reject",
    () => settle(origin, [card], { reject: [id] }, "Rejected. It will not come back."));
  return h("li", { class: "finding", id: idOf(card), tabindex: -1 },
    h("p", {}, h("b", {}, entity), " ", badge(kind, "warn"), !card.isProposed && badge("for you to settle")),
    h("p", { class: "claim" }, link(fact)),
    muted(reason),
    rewritten && h("p", {}, "As: ", h("ins", {}, inline(rewritten))),
    evidence.fact && h("p", {}, "Against: ", link(evidence.fact), " ", h("small", {}, evidence.fact.timestamp)),
    evidence.said.map((words) => h("blockquote", {}, words)),
    evidence.citations.map(({ snippet, url, source }) =>
      h("blockquote", {}, snippet, " ", h("small", {}, url ?? source))),
    card.isStale
      ? warning("The memory has changed, and this no longer fits. Nothing was done. Check again.")
      : h("div", { class: "row" }, accepting, rejecting));
}

export function review() {
  const origin = here();
  const last = checks.get(origin.user);
  const checking = action(last ? "Check again" : "Check now", check, last ? "" : "primary");
  if (!last) return checking;
  const proposed = last.cards.filter((card) => card.isProposed && !card.isStale && card.repairs.length);
  const accept = proposed.map((card) => card.repairs[0].id);
  const all = proposed.length > 1 && action(`Accept the ${proposed.length} proposed repairs`,
    () => settle(origin, proposed, { accept }, `${count(proposed.length, "fact")} repaired.`));
  const title = last.cards.length ? count(last.cards.length, "finding") : "Nothing is left to review";
  return [
    checking,
    h("h2", { id: "findings", tabindex: -1 }, title),
    last.warnings.map((text) => warning(text)),
    h("ul", { class: "findings" }, last.cards.map(shown)),
    all && h("div", { class: "row" }, all,
      h("small", {}, "Each as its first button says, but not those for you to settle.")),
  ];
}
