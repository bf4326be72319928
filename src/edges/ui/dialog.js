// @ts-check
// Asking before a change. A dialog does its work once, and keeps what was typed if that fails.

import { get } from "./api.js";
import { here, reasonOf } from "./calls.js";
import { h, notify, submitting } from "./dom.js";
import { button, later, put, valuesOf } from "./widgets.js";

/** @typedef {(values: Record<string, string>, origin: import("./calls.js").Origin) => Promise<unknown>} Work */

/** @type {Map<string, string>} What was typed in dialogs that Escape or Back closed, perhaps by mistake. */
const unsent = new Map();
addEventListener("erased", () => unsent.clear());

/**
 * Brings back what was typed when this dialog was last open.
 * @param {HTMLTextAreaElement | null} area
 * @param {string[]} subject What the dialog is about.
 * @returns {() => void} Drops the text.
 */
function keepTyped(area, subject) {
  const key = JSON.stringify([...subject, area?.defaultValue]);
  if (area) area.value = unsent.get(key) ?? area.value;
  area?.addEventListener("input", () => unsent.set(key, area.value));
  return () => unsent.delete(key);
}

/**
 * @param {{ title: string, verb: string, isDangerous?: boolean }} words
 * @param {unknown} content
 * @param {Work} work It is told where the dialog was opened.
 * @returns {HTMLButtonElement} The button that confirms.
 */
export function ask({ title, verb, isDangerous }, content, work) {
  const origin = here();
  const problem = h("p", { role: "alert" });
  const confirm = h("button", { class: isDangerous ? "danger solid" : "primary" }, verb);
  const end = () => {
    dropTyped();
    dialog.close();
  };
  const cancel = button("Cancel", end);
  const onsubmit = submitting(async () => {
    if (confirm.ariaBusy === "true") return;
    [confirm.ariaBusy, cancel.disabled, problem.textContent] = ["true", true, ""];
    try {
      await work(valuesOf(form), origin);
      end();
    } catch (error) {
      if (dialog.open) problem.textContent = reasonOf(error);
      else notify(reasonOf(error));
    }
    [confirm.ariaBusy, cancel.disabled] = ["false", false];
  });
  const body = h("div", { class: "body", tabindex: 0, role: "group", "aria-label": "Details" }, content);
  const form = h("form", { onsubmit }, h("h2", { id: "dialog-title" }, title), body, problem,
    h("div", { class: "row end" }, cancel, confirm));
  const dropTyped = keepTyped(form.querySelector("textarea"), [origin.user, title]);
  // Closing it would look like cancelling, and the request is already on its way.
  const oncancel = (/** @type {Event} */ event) => cancel.disabled && event.preventDefault();
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", oncancel, onclose: () => dialog.remove() }, form);
  closeDialog();
  document.body.append(dialog);
  dialog.showModal();
  body.querySelector("input, textarea, select")?.focus();
  return confirm;
}

export const closeDialog = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close());

/** @returns {Promise<string>} */
const newestCommit = async () => (await get("history", { limit: 1 })).commits[0]?.commit;

/**
 * Shows what a change would do. If that is no longer so when it is confirmed, it is shown again and not made.
 * @param {{ title: string, verb: string, isDangerous?: boolean }} words
 * @param {() => Promise<{ shown: unknown, isEmpty?: boolean }>} preview
 * @param {Work} work
 */
export function askAfterPreview(words, preview, work) {
  const place = h("div");
  let seen = { commit: "", text: "" };
  // A preview reads the user in the address, who may be another once the dialog is closed.
  const requireOpen = () => {
    if (!confirm.closest("dialog[open]")) throw new Error("You left while it was being checked. Nothing was changed.");
  };
  const look = async () => {
    const commit = await newestCommit();
    requireOpen();
    const { shown, isEmpty = false } = await preview();
    requireOpen();
    put(place, shown);
    seen = { commit, text: place.textContent };
    confirm.disabled = isEmpty;
    return place;
  };
  const excuse = "A large memory can take minutes. Nothing is changed meanwhile.";
  const confirm = ask(words, later(look, excuse), async (values, origin) => {
    const before = seen;
    if ((await newestCommit()) !== before.commit) await look();
    if (seen.text !== before.text) throw new Error("The memory has changed meanwhile. This is what would happen now.");
    await work(values, origin);
  });
  confirm.disabled = true;
}
