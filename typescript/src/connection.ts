/** One HTTP call. Whatever goes wrong with it is a `DiffMemError`. */

import type { Schemas } from "./types.js";

export interface ClientOptions {
  /** The default is `DIFFMEM_URL`, or else port 8000 of this machine. */
  url?: string;
  /** The admin key or a user's token. The default is `DIFFMEM_API_KEY`. */
  apiKey?: string;
  /** For each request. The default is long, since the server waits for a job for up to 15 minutes. */
  timeoutMs?: number;
  fetch?: typeof fetch;
}

export interface RequestOptions {
  /** Sent as JSON. */
  body?: object;
  query?: Record<string, string | number | boolean | object | null | undefined>;
}

export class DiffMemError extends Error {
  override readonly name = "DiffMemError";

  /** `code` is the API's, or `unreachable` with no `status`. */
  constructor(
    message: string,
    readonly code: string,
    readonly status?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

const TIMEOUT_MS = 920_000;

/** One part of a path. `fetch` would resolve dots, and so reach another route. */
export function part(id: string): string {
  // Without the first check, a missing id in JavaScript would name the user "undefined".
  if (typeof id !== "string") throw invalid(`${String(id)} cannot be an id, since it is not a string`);
  if (/^\.*$/.test(id)) throw invalid(`"${id}" cannot be an id`);
  return encodeURIComponent(id);
}

export async function send<Reply>(
  client: ClientOptions,
  method: string,
  path: string,
  { body, query = {} }: RequestOptions,
): Promise<Reply> {
  // Edge runtimes may have no `process`.
  const environment = typeof process === "undefined" ? {} : process.env;
  const server = (client.url || environment.DIFFMEM_URL || "http://127.0.0.1:8000").replace(/\/+$/, "");
  if (!/^https?:\/\//i.test(server) || !URL.canParse(server)) {
    throw invalid(`The server's url must be like http://localhost:8000, and "${server}" is not`);
  }
  const key = client.apiKey ?? environment.DIFFMEM_API_KEY;
  const url = new URL(`${server}/${path.replace(/^\//, "")}`);
  for (const [name, value] of Object.entries(query)) {
    if (value != null) url.searchParams.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  const request = {
    method,
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(client.timeoutMs ?? TIMEOUT_MS),
  };

  let response: Response, text: string;
  try {
    response = await (client.fetch ?? fetch)(url, request);
    text = await response.text();
  } catch (cause) {
    throw new DiffMemError(`${url.origin}: ${whyUnreachable(cause)}`, "unreachable", undefined, { cause });
  }
  return read(response, text) as Reply;
}

function invalid(message: string): DiffMemError {
  return new DiffMemError(message, "invalid_request");
}

/** Node's own message is only "fetch failed". The reason is its cause, which may have only a code. */
function whyUnreachable(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined;
  if (!(cause instanceof Error)) return String(error);
  return cause.message || String("code" in cause ? cause.code : error);
}

function read({ ok, status }: Response, text: string): unknown {
  let reply: unknown;
  try {
    reply = JSON.parse(text);
  } catch {
    throw new DiffMemError(`The server answered ${String(status)} with no JSON`, "http_error", status);
  }
  if (ok) return reply;
  // A gateway's error may have neither field.
  const { detail = text, code = "http_error" } = (reply ?? {}) as Partial<Schemas["ErrorBody"]>;
  throw new DiffMemError(Array.isArray(detail) ? detail.map(describe).join("; ") : detail, code, status);
}

function describe({ loc, msg }: Schemas["Fault"]): string {
  const field = loc.slice(1).join(".");
  return !field || msg.startsWith(`${field}: `) ? msg : `${field}: ${msg}`;
}
