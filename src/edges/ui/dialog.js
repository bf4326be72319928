// @ts-check
// Asking before a change. A dialog does its work once, and keeps what was typed if that fails.

import { get } from "./api.js";
import { reasonOf } from "./calls.js";
import { h, submitting } from "./dom.js";
import { button, later, put, valuesOf } from "./widgets.js";

/**
 * @param {{ title: string, verb: string, isDangerous?: boolean }} words
 * @param {unknown} content
 * @param {(values: Record<string, string>) => Promise<unknown>} work
 * @returns {HTMLButtonElement} The button that confirms.
 */
export function ask({ title, verb, isDangerous }, content, work) {
  const problem = h("p", { role: "alert" });
  const confirm = h("button", { class: isDangerous ? "danger solid" : "primary" }, verb);
  const cancel = button("Cancel", () => dialog.close());
  const onsubmit = submitting(async () => {
    if (confirm.ariaBusy === "true") return;
    [confirm.ariaBusy, cancel.disabled, problem.textContent] = ["true", true, ""];
    try {
      await work(valuesOf(form));
      dialog.close();
    } catch (error) {
      problem.textContent = reasonOf(error);
    }
    [confirm.ariaBusy, cancel.disabled] = ["false", false];
  });
  const body = h("div", { class: "body", tabindex: 0, role: "group", "aria-label": "Details" }, content);
  const form = h("form", { onsubmit }, h("h2", { id: "dialog-title" }, title), body, problem,
    h("div", { class: "row end" }, cancel, confirm));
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
 * @param {(values: Record<string, string>) => Promise<unknown>} work
 */
export function askAfterPreview(words, preview, work) {
  const place = h("div");
  let seen = { commit: "", text: "" };
  const look = async () => {
    const commit = await newestCommit();
    const { shown, isEmpty = false } = await preview();
    put(place, shown);
    seen = { commit, text: place.textContent };
    confirm.disabled = isEmpty;
    return place;
  };
  const excuse = "A large memory can take minutes. Nothing is changed meanwhile.";
  const confirm = ask(words, later(look, excuse), async (values) => {
    const before = seen;
    if ((await newestCommit()) !== before.commit) await look();
    if (seen.text !== before.text) throw new Error("The memory has changed meanwhile. This is what would happen now.");
    await work(values);
  });
  confirm.disabled = true;
}
