// @ts-check
// Conversations: how far each has come, and one with its words.

import { mayWrite } from "./access.js";
import { get, request } from "./api.js";
import { here, write } from "./calls.js";
import { action, badge, go, h, href, muted, notify } from "./dom.js";
import { forget } from "./erase.js";
import { marked, places, wordsOf } from "./marks.js";
import { button, heading } from "./widgets.js";

/** @returns {Promise<Wire.Health>} */
export const health = async () => (await request("/health")).json();

/** @param {Wire.Session} session */
const stateOf = ({ state, given_up: isGivenUp }) =>
  badge(isGivenUp ? "given up" : state, state === "distilled" ? "good" : state === "pending" ? "warn" : "");

/**
 * @param {Wire.Session} session
 * @param {boolean} hasModel With none, a retry could change nothing.
 */
function retryButton({ session_id: id, state }, hasModel) {
  if (state !== "pending" || !hasModel || !mayWrite()) return null;
  const origin = here();
  const retry = action("Retry", async () => {
    try {
      const { state, message } = await write("POST", `sessions/${encodeURIComponent(id)}/retry`, {}, origin);
      notify(state === "pending" ? message : `${id} was distilled.`);
    } finally {
      // A failure has its own news: the session's error.
      if (location.hash === origin.address) go(origin.address);
    }
  });
  retry.ariaLabel = `Retry ${id}`;
  return retry;
}

/**
 * @param {Wire.Session} session
 * @param {boolean} hasModel
 */
export function sessionRow(session, hasModel) {
  const link = h("a", { href: href("conversation", { session: session.session_id }) }, session.session_id);
  return h("li", {},
    h("span", {}, link, " ", stateOf(session), session.error && h("small", { class: "error" }, session.error)),
    retryButton(session, hasModel), h("small", {}, session.date));
}

/** @type {{ session: string, quote: string } | undefined} */
let wanted;

/**
 * Chooses where the next look at the session lands. In the address, its words would stay in the browser's history.
 * @param {string} session
 * @param {string} quote
 */
export function landOn(session, quote) {
  wanted = { session, quote };
}

/** @param {Record<string, string>} state It lands on `line`, or else on the first word of `text`. */
export async function conversation({ session: id = "", line, text }) {
  const quote = wanted?.session === id && wanted.quote;
  wanted = undefined;
  /** @type {[{ session: Wire.Session & { transcript: string } }, Wire.Health]} */
  const [{ session }, server] = await Promise.all([get(`sessions/${encodeURIComponent(id)}`), health()]);
  const [phrases, lines] = [quote ? [quote] : wordsOf(text), session.transcript.trimEnd().split("\n")];
  const landing = Number(line) || (phrases.length && lines.findIndex((words) => places(words, phrases).length) + 1);
  const items = lines.map((words, at) =>
    h("li", { class: at + 1 === landing && "landed", "data-land": at + 1 === landing }, marked(words, phrases)));
  const erase = () => forget("Forget this conversation?", { session_id: id }, href("overview"));
  const isWaiting = session.state === "pending" && !server.model_configured;
  return h("section", { class: "page" },
    heading(id, retryButton(session, server.model_configured),
      h("a", { class: "button", href: href("history", { session_id: id }) }, "Changes"),
      mayWrite() && button("Forget", erase, { class: "danger" })),
    h("p", {}, stateOf(session), badge(session.date)),
    session.error && h("p", { class: "error" }, session.error),
    isWaiting && muted("It can be found and recalled. Facts are drawn from it once the server has a model."),
    h("ol", { class: "transcript whole" }, items));
}
