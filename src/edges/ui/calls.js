// @ts-check
// Requests that change a memory. A reply may come after the reader has moved on, so it says where it was asked.

import { request } from "./api.js";
import { route } from "./dom.js";

/** @type {(path: string, options: { method: string, headers?: object, body?: string }) => Promise<Response>} */
export const submit = request;

/** @typedef {{ user: string, address: string }} Origin */

/** @returns {Origin} */
export const here = () => ({ user: route().user, address: location.hash });

/**
 * @param {string} user
 * @param {string} path Under the user; empty for the user itself.
 */
export const under = (user, path) => `/memory/${encodeURIComponent(user)}${path && `/${path}`}`;

/**
 * @param {string} method
 * @param {string} path
 * @param {object | undefined} body
 * @param {Origin} origin Where the change was shown. By now the address may name another user.
 * @returns {Promise<any>} The server's reply, with its `origin`.
 */
export async function write(method, path, body, origin) {
  const response = await submit(under(origin.user, path), { method, body: body && JSON.stringify(body) });
  return { ...(await response.json()), origin };
}

/**
 * @param {unknown} error
 * @param {...string} codes
 */
export const isError = (error, ...codes) =>
  error instanceof Error && "code" in error && codes.includes(`${error.code}`);

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));
