// @ts-check
// Storing a first fact or conversation, and further conversations.

import { grant, isReadOnly } from "./access.js";
import { here, isError, reasonOf, write } from "./calls.js";
import { ask } from "./dialog.js";
import { go, h, href, muted, notify, submitting } from "./dom.js";
import { field, radios, valuesOf } from "./widgets.js";

const SAMPLE = "User: I moved to York last week.\nAssistant: How is the new place?";

/** It is made once for each form, so that sending the form again stores nothing twice. */
const newSessionId = () => `page-${Date.now().toString(36)}`;

/**
 * @param {import("./calls.js").Origin} origin
 * @param {{ session_id: string, memory_input: string, session_date?: string }} session
 */
async function storeConversation(origin, session) {
  await write("PUT", "", undefined, origin);
  await write("POST", "process-and-commit", session, origin).catch((error) => {
    // The transcript is kept, and its page gives the reason and a retry.
    if (!isError(error, "model_failed")) throw error;
  });
  if (location.hash === origin.address) go(href("conversation", { session: session.session_id }, origin.user));
}

export function addConversation() {
  const id = newSessionId();
  const fields = [
    h("label", {}, "What was said", h("textarea", { name: "text", rows: 8, required: true, placeholder: SAMPLE })),
    field("On the day (optional)", "day", "", { type: "date" }),
  ];
  ask({ title: "Add a conversation", verb: "Store it" }, fields, async ({ text, day }, origin) => {
    await storeConversation(origin, { session_id: id, memory_input: text, session_date: day || undefined });
    notify("The conversation was stored.");
  });
}

/**
 * @param {string} title
 * @param {string} [user]
 */
export function start(title, user = "") {
  if (isReadOnly()) {
    return h("section", { class: "page narrow" }, h("h1", {}, title), muted("This token can read, but not begin one."));
  }
  const id = newSessionId();
  const [problem, store] = [h("p", { role: "alert" }), h("button", { class: "primary" }, "Store it")];
  const send = async () => {
    const { user, kind, text } = valuesOf(form);
    // A browser would read these as steps in the address.
    if ([".", ".."].includes(user)) throw new Error("An id cannot be only one or two dots.");
    const origin = { ...here(), user };
    if (kind === "conversation") return storeConversation(origin, { session_id: id, memory_input: text });
    await write("POST", "facts", { content: text, source: "manual" }, origin);
    if (location.hash === origin.address) go(href("files", {}, user));
  };
  const onsubmit = submitting(async () => {
    if (store.ariaBusy === "true") return;
    [store.ariaBusy, problem.textContent] = ["true", ""];
    await send().catch((error) => (problem.textContent = reasonOf(error)));
    store.ariaBusy = "false";
  });
  const kinds = {
    fact: ["A fact", "Such as: Is allergic to walnuts"],
    conversation: ["A conversation", "Lines that begin with User: and Assistant:, or any text"],
  };
  const name = { required: true, readonly: Boolean(grant()), placeholder: "ada", "data-first": true };
  /** @type {HTMLFormElement} */
  const form = h("form", { class: "stack", onsubmit }, field("Whose memory", "user", user, name),
    radios("Begin it with", "kind", kinds),
    h("label", {}, "Text", h("textarea", { name: "text", rows: 4, required: true, class: "prose" })),
    problem, h("div", { class: "row" }, store));
  return h("section", { class: "page narrow" }, h("h1", {}, title), muted("Store something to begin one."), form);
}
