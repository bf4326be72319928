// @ts-check
// Finding a moment in the history, and saying that the page shows one.

import { get } from "./api.js";
import { isError } from "./calls.js";
import { h, href } from "./dom.js";
import { field, query } from "./widgets.js";

/**
 * @param {Record<string, string>} state
 * @param {string} view
 */
export async function pastBanner({ at, path }, view) {
  if (!at) return null;
  /** @type {Wire.Commit | undefined} */
  const commit = await get("history", { cursor: at, limit: 1 }).then(({ commits }) => commits[0], () => undefined);
  const name = h("a", { href: href("history", { commit: at }) }, commit?.message ?? at.slice(0, 8));
  return h("p", {}, h("span", {}, "The memory as it was after ", name, commit && `, of ${commit.date}.`),
    h("a", { class: "button", href: href(view, { path, at: "" }) }, "Back to the present"));
}

/** @param {Record<string, string | undefined>} filters */
export function historySearch({ path, session_id: session, since, until }) {
  const isNarrowed = Boolean(session || since || until);
  return h("details", { class: "search", open: isNarrowed }, h("summary", {}, "Search by session or date"),
    query("history", { path }, field("Session", "session_id", session),
      field("From", "since", since, { type: "date" }), field("To", "until", until, { type: "date" }),
      h("button", { id: "search-history" }, "Search"),
      isNarrowed && h("a", { href: href("history", { path }) }, "Clear")),
    query("facts", {}, field("The memory on a day", "as_of", "", { type: "date", required: true }),
      h("button", {}, "Show")));
}

/**
 * The page of history that holds the commit. It starts there if the page that the address names does not.
 * @param {Record<string, string | undefined>} filters
 * @param {{ commit?: string, from?: string, limit: number }} place
 * @returns {Promise<{ commits: Wire.Commit[], older?: string, at: number, from?: string, filters: object }>}
 */
export async function pageWith(filters, { commit, from, limit }) {
  /** @type {[object, string | undefined][]} */
  const tries = [[filters, from], [filters, commit], [{}, commit]];
  for (const [narrowed, cursor] of tries) {
    /** @type {{ commits: Wire.Commit[], next_cursor?: string }} */
    const page = await get("history", { ...narrowed, cursor, limit }).catch((error) => {
      if (!cursor || !isError(error, "not_found", "invalid_request")) throw error;
      return { commits: [] };
    });
    const at = commit ? page.commits.findIndex((listed) => listed.commit.startsWith(commit)) : 0;
    if (at >= 0) return { commits: page.commits, older: page.next_cursor, at, from: cursor, filters: narrowed };
  }
  throw new Error("That commit is not in this history. Erasing something gives the commits new ids.");
}
