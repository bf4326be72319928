// Calls to the server, for the user in the page's address.

import { route } from "./dom.js";

export const ALL = 1000000;

export const encodePath = (path) => path.split("/").map(encodeURIComponent).join("/");

export async function request(path, { method = "GET", headers = {}, body } = {}) {
  const key = sessionStorage.getItem("key");
  const response = await fetch(path, { method, body, headers: key ? { ...headers, Authorization: `Bearer ${key}` } : headers }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  const { detail, code } = await response.json().catch(() => ({}));
  const message = Array.isArray(detail) ? detail.map((fault) => fault.msg).join("; ") : detail;
  throw Object.assign(new Error(message ?? `The server answered ${response.status}`), { status: response.status, code });
}

export const send = (path, options) => request(`/memory/${encodeURIComponent(route().user)}/${path}`, options);

export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return (await send(`${path}?${new URLSearchParams(given)}`)).json();
}

export const post = async (path, body) => (await send(path, { method: "POST", body: JSON.stringify(body) })).json();
