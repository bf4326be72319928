// @ts-check
// Whose key this tab holds, and what it may do. The server decides; this only keeps useless controls off the page.

import { request } from "./api.js";
import { route } from "./dom.js";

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
  sessionStorage.removeItem("key");
  location.hash = "";
  // Drafts and findings are held by scripts, and must not reach whoever signs in next.
  location.reload();
}
