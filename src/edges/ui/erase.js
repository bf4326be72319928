// @ts-check
// Erasing for good: a text, a fact, a conversation, or the user.

import { grant } from "./access.js";
import { ALL, get, post } from "./api.js";
import { write } from "./calls.js";
import { named } from "./changes.js";
import { askAfterPreview } from "./dialog.js";
import { count, go, h, inline, muted, notify, route } from "./dom.js";
import { marked } from "./marks.js";
import { field, rows, warning } from "./widgets.js";

const OUT_OF_REACH = "Downloads, clones and what a model provider was sent are out of its reach.";

/** @param {{ backup: string, warnings: string[] }} reply */
const caveats = ({ backup, warnings }) =>
  [...(backup === "pending" ? ["The backup still holds it; the server keeps trying."] : []), ...warnings].join(" ");

/**
 * @param {Wire.Found} found
 * @param {string[]} words
 */
async function doomed({ preview, longer_words: longer = [], successors, warnings }, words) {
  const { facts = [], lines = [], files = [] } = preview ?? {};
  /** @type {{ fact: Wire.Fact }[]} */
  const staying = await Promise.all(successors.map((id) => get(`facts/${encodeURIComponent(id)}`)));
  /** @param {Wire.Doomed} item */
  const row = ({ content, path, line }) =>
    h("li", {}, h("span", {}, line ? marked(content, words, 150) : inline(content)),
      h("small", {}, line ? `${path}, line ${line}` : path));
  return [
    warning(`This cannot be undone. It goes from the memory and from all of its history. ${OUT_OF_REACH}`),
    warnings.map((text) => warning(text)),
    facts.length > 0 && [h("h3", {}, `${count(facts.length, "fact")} will go`), rows(facts, row)],
    lines.length > 0 && [h("h3", {}, `${count(lines.length, "line")} of talk will lose words`), rows(lines, row)],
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
    dispatchEvent(new Event("erased"));
    const tell = () => notify(`${user} was deleted. ${caveats(reply)}`);
    if (route().user !== user) return tell();
    // Leaving a user clears the notice, so this one comes after.
    addEventListener("hashchange", tell, { once: true });
    location.hash = "";
  });
}
