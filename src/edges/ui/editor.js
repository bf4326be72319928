// @ts-check
// Editing a file. The frontmatter has a field of its own, so that typing cannot stray into it.

import { here, reasonOf } from "./calls.js";
import { ask } from "./dialog.js";
import { action, go, h, href, muted, notify, route } from "./dom.js";
import { discard, hasDraft, isDirty, open, save } from "./drafts.js";
import { announce } from "./undo.js";
import { button, put, warning } from "./widgets.js";

// What was typed between pressing Edit and the editor's arrival.
let early = "";

/** @param {string} path */
export function editLink(path) {
  /** @param {KeyboardEvent} event */
  const collect = (event) => {
    const letter = event.key === "Enter" ? "\n" : event.key;
    const isText = [...letter].length === 1 || letter === "Backspace";
    if (!isText || event.ctrlKey || event.metaKey || event.repeat) return;
    event.preventDefault();
    early = letter === "Backspace" ? [...early].slice(0, -1).join("") : early + letter;
  };
  const onclick = () => {
    early = "";
    link.focus();
    link.addEventListener("keydown", collect);
  };
  /** @type {HTMLElement} */
  const link = h("a", { class: "button", href: href("files", { path, edit: "yes" }), onclick },
    hasDraft(route().user, path) ? "Edit (unsaved text)" : "Edit");
  return link;
}

/** @param {import("./merge.js").Clash[]} clashes */
function sideBySide(clashes) {
  /** @param {string[]} lines */
  const cell = (lines) => h("td", {}, lines.length ? h("pre", {}, lines.join("\n")) : h("small", {}, "Removed"));
  return h("div", { class: "clashes", tabindex: 0, role: "group", "aria-label": "Lines that both changed" },
    warning("Someone else has changed the same lines, so nothing was saved. Keep what is right below, and save."),
    h("table", {}, h("tr", {}, h("th", {}, "Yours"), h("th", {}, "Theirs")),
      clashes.map(({ mine, theirs }) => h("tr", {}, cell(mine), cell(theirs)))));
}

/** @param {string} path */
export async function editor(path) {
  const [origin, reader] = [here(), href("files", { path })];
  const { draft, clashes } = await open(origin.user, path);
  const news = h("div", { role: "alert" });
  const labels = { head: "Frontmatter", body: `The text of ${path}`, tail: "Semantic index" };
  const names = /** @type {const} */ (["head", "body", "tail"]);
  /** @type {HTMLTextAreaElement[]} */
  const areas = names.map((name, at) => h("textarea", {
    "aria-label": labels[name],
    spellcheck: "false",
    "data-first": name === "body",
    oninput: () => (draft.now = { ...draft.now, [name]: areas[at].value }),
  }));
  const [head, body, tail] = areas;
  const show = () => names.forEach((name, at) => (areas[at].value = draft.now[name]));
  body.addEventListener("focus", () => {
    body.setRangeText(early, body.value.length, body.value.length, "end");
    if (early) body.dispatchEvent(new Event("input"));
    [early, body.scrollTop] = ["", body.scrollHeight];
  }, { once: true });
  /**
   * @param {HTMLElement} details
   * @param {string} reason For a reader who has left the editor.
   */
  const refuse = (details, reason) => {
    show();
    put(news, details);
    if (!news.isConnected) notify(`${path} was not saved. ${reason} Your text is still in its editor.`);
  };
  const store = async () => {
    // The last save's notice would speak for this one.
    document.getElementById("notice")?.replaceChildren();
    const { clashes, commit, wasJoined } = await save(draft);
    if (clashes.length) return refuse(sideBySide(clashes), "Someone else has changed the same lines.");
    const text = wasJoined ? "Saved, together with a change that someone else had made." : "Saved.";
    if (isDirty(draft)) return put(news, muted(`${text} What you have typed since is not saved yet.`));
    announce(text, { origin, commit }, reader);
  };
  const fail = (/** @type {unknown} */ error) => refuse(warning(reasonOf(error)), reasonOf(error));
  const saving = action("Save", () => store().catch(fail), "primary");
  const leave = async () => {
    discard(draft);
    go(reader);
  };
  const words = { title: "Discard what you typed?", verb: "Discard it", isDangerous: true };
  const cancel = () => (isDirty(draft) ? ask(words, muted("The file stays as it was last saved."), leave) : leave());
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && saving.click();
  show();
  if (clashes.length) put(news, sideBySide(clashes));
  else if (isDirty(draft)) put(news, muted("Your unsaved text is back, on top of the file as it is now."));
  return h("div", { class: "editor", onkeydown },
    h("div", { class: "row" }, saving, button("Cancel", cancel),
      h("small", {}, "Each bullet is a fact. Ctrl+Enter saves."),
      h("a", { href: reader, hidden: true, "data-escape": true })),
    news, body,
    h("details", {}, h("summary", {}, "Frontmatter and index"), head, draft.now.tail && tail));
}
