// @ts-check
// The state of things: the server's parts, what was spent, and the conversations.

import { mayWrite } from "./access.js";
import { ALL, get } from "./api.js";
import { health, sessionRow } from "./conversation.js";
import { badge, count, h, muted } from "./dom.js";
import { addConversation } from "./start.js";
import { usage } from "./usage.js";
import { button, heading, later, naturally, rows } from "./widgets.js";

/** @type {Record<string, string>} */
const TONES = { ok: "good", ready: "good", failing: "bad", failed: "bad" };

/**
 * @param {string} name
 * @param {string} state
 * @param {string | null | undefined} detail
 */
const part = (name, state, detail) => h("section", { class: "card", "aria-label": name },
  h("h2", {}, name, " ", badge(state, TONES[state])), h("small", {}, detail));

/** @param {Wire.Health} health */
function parts({ model, embedder, backup }) {
  /** @param {string} time */
  const when = (time) => new Date(time).toLocaleString();
  const ofModel = model.state === "off" ? "Conversations are kept, but not distilled." : "It distils conversations.";
  const ofEmbedder = embedder.state === "off" ? "Recall goes by words alone." : embedder.model;
  const ofBackup = !backup ? "The memory is on this server only."
    : backup.last_success ? `Last made ${when(backup.last_success)}.` : "None was made since the start.";
  return h("div", { class: "parts" },
    part("Model", model.state, model.cause ?? ofModel),
    part("Embedder", embedder.state, embedder.detail ?? ofEmbedder),
    part("Backup", backup?.state ?? "off", backup?.last_error ?? ofBackup));
}

export async function overview() {
  /** @type {[{ sessions: Wire.Session[] }, Wire.Health]} */
  const [{ sessions }, server] = await Promise.all([get("sessions", { limit: ALL }), health()]);
  /** @param {Wire.Session} session */
  const urgency = ({ state, error }) => Number(state === "pending") + Number(Boolean(error));
  sessions.sort((a, b) => urgency(b) - urgency(a) || naturally(b.date, a.date));
  const pending = sessions.filter(({ state }) => state === "pending").length;
  return h("section", { class: "page" },
    heading("Overview", mayWrite() && button("Add a conversation", addConversation)),
    parts(server),
    h("h2", {}, "Tokens spent"), later(usage),
    h("h2", {}, "Conversations"),
    muted(sessions.length ? `${count(sessions.length, "conversation")}, ${pending || "none"} pending.` : "None yet."),
    rows(sessions, (session) => sessionRow(session, server.model_configured), 25));
}
