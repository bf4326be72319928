// @ts-check
// Erasing for good: a text, a fact, a conversation, or the user.

import { grant } from "./access.js";
import { ALL, get, post } from "./api.js";
import { write } from "./calls.js";
import { named } from "./changes.js";
import { askAfterPreview } from "./dialog.js";
import { count, go, h, inline, muted, notify, route } from "./dom.js";
import { discardAll, hasAnyDraft } from "./drafts.js";
import { marked } from "./marks.js";
import { field, rows, warning } from "./widgets.js";

const OUT_OF_REACH = "Downloads, clones and what a model provider was sent are out of its reach.";
// The most that the server's preview has of each kind.
const LISTED = 1000;

/** @param {unknown[]} list */
const isCut = (list) => list.length >= LISTED;

/** @param {{ backup: string, warnings: string[] }} reply */
const caveats = ({ backup, warnings }) =>
  [...(backup === "pending" ? ["The backup still holds it; the server keeps trying."] : []), ...warnings].join(" ");

/**
 * @param {Wire.Found} found
 * @param {string[]} words
 */
async function doomed(found, words) {
  const { preview, matches, facts_erased: erased, longer_words: longer = [], successors, warnings } = found;
  const { facts = [], lines = [], files = [] } = preview ?? {};
  /** @type {{ fact: Wire.Fact }[]} */
  const staying = await Promise.all(successors.map((id) => get(`facts/${encodeURIComponent(id)}`)));
  /** @param {Wire.Doomed} item */
  const row = ({ content, path, line }) =>
    h("li", {}, h("span", {}, line ? marked(content, words, 150) : inline(content)),
      h("small", {}, line ? `${path}, line ${line}` : path));
  const unlisted = isCut(facts) ? 0 : erased - facts.length;
  const lineCount = `${isCut(lines) ? "At least " : ""}${count(lines.length, "line")}`;
  return [
    warning(`This cannot be undone. It goes from the memory and from all of its history. ${OUT_OF_REACH}`),
    warnings.map((text) => warning(text)),
    hasAnyDraft(route().user) && warning("Your unsaved text in this memory's files is discarded too."),
    erased > 0 && [h("h3", {}, `${count(erased, "fact")} will go`), rows(facts, row)],
    unlisted > 0 && muted(`Not listed: ${count(unlisted, "fact")} that only the history has, as after an undo.`),
    lines.length > 0 && [h("h3", {}, `${lineCount} of talk will lose words`), rows(lines, row)],
    [facts, lines, files].some(isCut) && muted(`It is in ${matches} places. A list shows only its first ${LISTED}.`),
    named("Longer words that stay", longer),
    named("Later facts that stay", staying.map(({ fact }) => fact.content)),
    named("Files that change or go", files.filter((path) => !path.startsWith(".diffmem/"))),
  ];
}

/**
 * @param {string} title
 * @param {{ text?: string, whole_words?: boolean, fact_id?: string, session_id?: string }} what
 * @param {string} address Where to go afterwards, since the present page may be of what was erased.
 */
export function forget(title, what, address) {
  const preview = async () => {
    /** @type {Wire.Found} */
    const found = await post("forget", { ...what, dry_run: true });
    if (found.matches > 0) return { shown: await doomed(found, what.text ? [what.text] : []) };
    const longer = named("It is only inside longer words", found.longer_words ?? []);
    return { shown: [muted("The memory holds nothing of it."), longer], isEmpty: true };
  };
  askAfterPreview({ title, verb: "Erase for good", isDangerous: true }, preview, async (_, origin) => {
    const reply = await write("POST", "forget", what, origin);
    discardAll(origin.user);
    dispatchEvent(new Event("erased"));
    notify(`Erased${reply.facts_erased ? `, with ${count(reply.facts_erased, "fact")}` : ""}. ${caveats(reply)}`);
    if (location.hash === origin.address) go(address);
  });
}

export function deleteUser() {
  const { user } = route();
  const preview = async () => {
    const [{ facts }, { sessions }] = await Promise.all([
      get("facts", { status: "all", limit: ALL }),
      get("sessions", { limit: ALL }),
    ]);
    const held = `${count(facts.length, "fact")}, ${count(sessions.length, "conversation")}`;
    const shown = [
      warning(`This cannot be undone. ${held}, the whole history and every token of ${user} will go. ${OUT_OF_REACH}`),
      field(`Type ${user} to confirm`, "name", "", { required: true, autocomplete: "off" }),
    ];
    return { shown };
  };
  const words = { title: `Delete ${user}?`, verb: "Delete for good", isDangerous: true };
  askAfterPreview(words, preview, async ({ name }, origin) => {
    if (name !== user.trim()) throw new Error(`That is not ${user}. Nothing was deleted.`);
    const reply = await write("DELETE", "", undefined, origin);
    // The token went with its user.
    if (grant()) sessionStorage.removeItem("key");
    discardAll(origin.user);
    dispatchEvent(new Event("erased"));
    const tell = () => notify(`${user} was deleted. ${caveats(reply)}`);
    if (route().user !== user) return tell();
    // Leaving a user clears the notice, so this one comes after.
    addEventListener("hashchange", tell, { once: true });
    location.hash = "";
  });
}
