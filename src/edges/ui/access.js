// @ts-check
// Whose key this tab holds, and what it may do. The server decides; this only keeps useless controls off the page.

import { request } from "./api.js";
import { ask } from "./dialog.js";
import { muted, route } from "./dom.js";
import { discardAll, hasAnyDraft } from "./drafts.js";

/** @type {{ key: string | null, token?: Wire.Grant | null } | undefined} */
let known;

/** Asks once for each key. It fails with status 401 if the server wants another. */
export async function identify() {
  const key = sessionStorage.getItem("key");
  if (known?.key === key) return;
  known = undefined;
  const { needs_key: needsKey, token } = await (await request("/whoami")).json();
  if (needsKey && !key) throw Object.assign(new Error("This server needs a key."), { status: 401 });
  known = { key, token };
}

/** The user's token, or nothing for the admin and on a server with no key. */
export const grant = () => known?.token ?? undefined;

export const isReadOnly = () => Boolean(grant()?.read_only);

/** The past cannot be changed either. */
export const mayWrite = () => !isReadOnly() && !route().at && !route().as_of;

export function signOut() {
  const words = { title: "Sign out, and discard what you typed?", verb: "Discard it", isDangerous: true };
  if (hasAnyDraft()) ask(words, muted("A file's editor has text that is not saved."), leave);
  else leave();
}

async function leave() {
  // With one left, the browser would offer to stay, and the reload might not come.
  discardAll();
  sessionStorage.removeItem("key");
  location.hash = "";
  // Findings and what was typed in dialogs are held by scripts, and must not reach whoever signs in next.
  location.reload();
}
