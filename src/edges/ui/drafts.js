// @ts-check
// A file's unsaved text, and saving it on top of whatever the file has become.

import { encodePath, request } from "./api.js";
import { isError, submit, under } from "./calls.js";
import { jsonFields, merge, mergeFields, yamlFields } from "./merge.js";

const ATTEMPTS = 3;
const NOTHING = { head: "", body: "", tail: "" };

/** @typedef {{ head: string, body: string, tail: string }} Parts Frontmatter, the text, and the semantic index. */
/** @typedef {{ address: string, base: Parts, now: Parts, isGone?: boolean, clashes?: Clash[] }} Draft */
/** @typedef {import("./merge.js").Clash} Clash */

/** @type {Map<string, Draft>} They outlast a look at another view. */
const drafts = new Map();

/** @param {Parts} parts */
const flat = ({ head, body, tail }) => JSON.stringify([head, body, tail]);

/** @param {Draft} [draft] */
export const isDirty = (draft) => draft !== undefined && flat(draft.base) !== flat(draft.now);

/**
 * @param {string} user
 * @param {string} path
 */
const addressOf = (user, path) => under(user, `files/${encodePath(path)}`);

/**
 * @param {string} user
 * @param {string} path
 */
export const hasDraft = (user, path) => isDirty(drafts.get(addressOf(user, path)));

/** @param {Draft} draft */
export const discard = (draft) => drafts.delete(draft.address);

/** @param {string} [user] With none, those of all users. */
const draftsOf = (user) =>
  [...drafts.values()].filter(({ address }) => !user || address.startsWith(under(user, "files/")));

/** @param {string} [user] */
export const hasAnyDraft = (user) => draftsOf(user).some(isDirty);

/** @param {string} [user] */
export const discardAll = (user) => draftsOf(user).forEach(discard);

addEventListener("beforeunload", (event) => hasAnyDraft() && event.preventDefault());

/**
 * For a file that is gone. What it held may have been erased, so a save must not bring that back.
 * @param {Draft} draft
 */
function keepOnlyTyped(draft) {
  const old = new Set(draft.base.body.split("\n"));
  const body = draft.now.body.split("\n").filter((line) => !old.has(line) || !line).join("\n").trimStart();
  Object.assign(draft, { base: NOTHING, now: { ...NOTHING, body }, clashes: [] });
}

/**
 * @param {string} text
 * @returns {Parts}
 */
function split(text) {
  const head = text.match(/^---\n(?:[^]*?\n)?---[ \t]*(?:\n+|$)/)?.[0] ?? "";
  // Sections that follow the index must stay in sight, so then it is left where it is.
  const tail = text.slice(head.length).match(/(?<=^|\n)## SEMANTIC INDEX[ \t]*\n(?![^]*\n#)[^]*$/)?.[0] ?? "";
  return { head, body: text.slice(head.length, text.length - tail.length), tail };
}

/** @param {Parts} parts */
function join({ head, body, tail }) {
  /** @param {string} text */
  const ended = (text) => (!text || text.endsWith("\n") ? text : `${text}\n`);
  if (split(head).body.trim()) throw new Error("The frontmatter must begin and end with a line of three hyphens.");
  // A whole file that was pasted in brings its own frontmatter and index.
  const pasted = split(body);
  return (pasted.head ? "" : ended(head)) + (tail && !pasted.tail ? ended(body) + tail : body);
}

/** @param {string} address */
async function fetchFile(address) {
  try {
    const response = await request(address);
    const text = new TextDecoder("utf-8", { fatal: true }).decode(await response.arrayBuffer());
    const parts = split(text.replaceAll("\r\n", "\n"));
    return { parts, tag: response.headers.get("ETag"), ending: text.includes("\r\n") ? "\r\n" : "\n" };
  } catch (error) {
    if (!isError(error, "not_found")) throw error;
    return undefined;
  }
}

/**
 * @param {Draft} draft
 * @param {Parts} theirs
 */
function joined({ base, now }, theirs) {
  const [parts, clashes] = [{ ...now }, /** @type {Clash[]} */ ([])];
  for (const name of /** @type {const} */ (["head", "body", "tail"])) {
    const merged = merge(base[name], now[name], theirs[name]);
    clashes.push(...merged.clashes);
    // YAML or JSON with a line twice would not parse, so there their side of a clash is only shown.
    if (name === "body" || !merged.clashes.length) parts[name] = merged.text;
    else parts[name] = mergeFields(base[name], now[name], theirs[name], name === "head" ? yamlFields : jsonFields);
  }
  return { parts, clashes };
}

/**
 * The file's draft, with all that has changed in the file since it was begun.
 * @param {string} user
 * @param {string} path
 * @returns {Promise<{ draft: Draft, clashes: Clash[] }>}
 */
export async function open(user, path) {
  const address = addressOf(user, path);
  const [file, kept] = [await fetchFile(address), drafts.get(address)];
  if (kept && !file) keepOnlyTyped(kept);
  if (kept && isDirty(kept)) {
    const base = file?.parts ?? NOTHING;
    const { parts, clashes } = joined(kept, base);
    // Those of the last save hold only while the file is as it was then.
    const earlier = flat(base) === flat(kept.base) ? (kept.clashes ?? []) : [];
    Object.assign(kept, { base, now: parts, clashes: [...earlier, ...clashes] });
    return { draft: kept, clashes: kept.clashes ?? [] };
  }
  if (!file) throw new Error("This file is not there any more.");
  const draft = { address, base: file.parts, now: file.parts };
  drafts.set(address, draft);
  return { draft, clashes: [] };
}

/**
 * With clashes nothing is saved, and the draft holds both sides.
 * @param {Draft} draft
 * @returns {Promise<{ clashes: Clash[], commit?: string, wasJoined?: boolean }>}
 */
export async function save(draft) {
  for (let attempt = 1; ; attempt++) {
    const file = await fetchFile(draft.address);
    if (!file && !draft.isGone) {
      draft.isGone = true;
      keepOnlyTyped(draft);
      throw new Error("This file was removed meanwhile. Save again to make a new one of the lines that you typed.");
    }
    const [sent, theirs] = [draft.now, file?.parts ?? draft.base];
    const { parts, clashes } = joined(draft, theirs);
    if (clashes.length) {
      Object.assign(draft, { base: theirs, now: parts, clashes });
      return { clashes };
    }
    const body = join(parts).replaceAll("\n", file?.ending ?? "\n");
    const headers = file ? { "If-Match": file.tag } : { "If-None-Match": "*" };
    try {
      const { commit } = await (await submit(draft.address, { method: "PUT", body, headers })).json();
      const wasJoined = flat(theirs) !== flat(draft.base);
      // What was typed meanwhile is now a change to what was sent.
      Object.assign(draft, { base: sent, clashes: [], isGone: false });
      return { clashes, commit, wasJoined };
    } catch (error) {
      if (attempt === ATTEMPTS || !isError(error, "precondition_failed")) throw error;
    }
  }
}
