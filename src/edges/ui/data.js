// @ts-check
// Taking the memory away, and the ways to erase it.

import { mayWrite } from "./access.js";
import { send } from "./api.js";
import { action, h, href, muted, submitting } from "./dom.js";
import { deleteUser, forget } from "./erase.js";
import { button, field, heading, valuesOf } from "./widgets.js";

const DOWNLOAD_MS = 60000;

/**
 * A plain link could not carry the key.
 * @param {string} path
 * @param {string} name
 */
async function download(path, name) {
  const address = URL.createObjectURL(await (await send(path)).blob());
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), DOWNLOAD_MS);
}

function forgetting() {
  const onsubmit = submitting(() => {
    const { text, inside } = valuesOf(form);
    forget("Forget this text?", { text, whole_words: !inside }, href("data"));
  });
  // The browser must not remember the very words that are to be forgotten.
  /** @type {HTMLFormElement} */
  const form = h("form", { class: "row", onsubmit, autocomplete: "off" },
    field("Text to forget", "text", "", { required: true }), h("button", {}, "Preview"),
    h("label", { class: "option whole" }, h("input", { type: "checkbox", name: "inside" }),
      "Also inside longer words"));
  return h("section", { class: "card" }, h("h2", {}, "Forget"),
    muted("It erases words from the facts, the conversations and all of the history. You see first what would go."),
    form,
    muted("To forget one fact or one conversation, open it from ", h("a", { href: href("facts") }, "the facts"), " or ",
      h("a", { href: href("overview") }, "the overview"), "."));
}

/** @param {Record<string, string>} state */
export async function data({ user }) {
  return h("section", { class: "page" }, heading(mayWrite() ? "Export and erase" : "Export"),
    h("section", { class: "card" }, h("h2", {}, "Download"),
      muted("The Markdown is the files as they are now. The bundle is the whole history, for git or another server."),
      h("div", { class: "row" }, action("Download the Markdown", () => download("export/markdown", `${user}.zip`)),
        action("Download the bundle", () => download("export", `${user}.bundle`)))),
    mayWrite() && forgetting(),
    mayWrite() && h("section", { class: "card" }, h("h2", {}, "Delete everything"),
      muted(`It removes ${user} from this server and from its backup.`),
      button("Delete this user", deleteUser, { class: "danger" })));
}
