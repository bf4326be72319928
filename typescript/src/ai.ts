/**
 * Middleware for the Vercel AI SDK. It takes only types from `ai`.
 *
 * It keeps nothing between calls, so one wrapped model serves all users. No failure of the memory fails a call.
 */

import type { LanguageModelMiddleware } from "ai";

import type { DiffMem } from "./client.js";
import type { Filters, Metadata } from "./types.js";

type Wrapped = Parameters<NonNullable<LanguageModelMiddleware["wrapStream"]>>[0];
type Params = Wrapped["params"];
type Prompt = Params["prompt"];
type StreamPart = Awaited<ReturnType<Wrapped["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;

/** Whose memory a call uses, and which part of it. */
// An interface would not pass as the JSON of `providerOptions`.
export type Scope = {
  /** With none, the call has no memory. */
  user?: string | null;
  /** The chat's id. The default is made from the day and the chat's first words. */
  thread?: string;
  /** The id of the person's last message. The default is made from the chat up to it. */
  turn?: string;
  /** For what is stored. */
  metadata?: Metadata;
  /** For what is recalled. */
  filters?: Filters;
  /** Other memories to read too. */
  shared?: string[];
  /** `false` recalls and stores nothing, as for a call that writes a chat's title. */
  store?: boolean;
};

export interface MiddlewareOptions {
  /** Asked at each call. The call's own `providerOptions.diffmem` win over it, key by key, unless `undefined`. */
  scope?: (params: Params) => Scope | undefined | PromiseLike<Scope | undefined>;
  /** The budget of recalled text. The default is 2,000. */
  maxTokens?: number;
  /** For each request to the memory. The default is 5,000. */
  timeoutMs?: number;
  /** Told of each failure. The default is `console.warn`. */
  onError?: (error: unknown) => void;
}

interface Turn {
  role: "user" | "assistant";
  content: string;
}

/** The server ignores one whose id and words it has. */
interface StoredTurn extends Turn {
  id: string;
}

/** One call of the model: what to send it, and what to do with its answer. */
interface Exchange {
  params: Params;
  keep?: (answer: string) => Promise<unknown>;
}

const TIMEOUT_MS = 5000;
const SCOPE_KEYS = ["user", "thread", "turn", "metadata", "filters", "shared", "store"];
// A frame that was cut off still opens at the end of a line. A mere mention of the tag does not.
const RECALLED = /<recalled_memory>(?:.*?<\/recalled_memory>|\r?\n.*)/gs;

/** Recalls into the last user message, and stores the person's new messages and the answer. */
export function diffmemMiddleware(client: DiffMem, options: MiddlewareOptions = {}): LanguageModelMiddleware {
  const server = client.withTimeout(options.timeoutMs ?? TIMEOUT_MS);

  async function attempt<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      try {
        (options.onError ?? warn)(error);
      } catch (own) {
        // Storing runs beside the model, where a rejection would end the process.
        warn(own);
      }
      return undefined;
    }
  }

  async function begin(given: Params): Promise<Exchange> {
    // A gateway would pass our options on, and they name the user.
    const { diffmem, ...providerOptions } = given.providerOptions ?? {};
    const params = diffmem ? { ...given, providerOptions } : given;
    const exchange = await attempt(async () => {
      // Spread as it is, an `undefined` would take away the scope's filter.
      const own = Object.entries(diffmem ?? {}).filter(([, value]) => value !== undefined);
      const scope = checked({ ...(await options.scope?.(given)), ...Object.fromEntries(own) });
      return exchangeFor(params, scope);
    });
    return exchange ?? { params };
  }

  async function exchangeFor(given: Params, scope: Scope): Promise<Exchange> {
    const { prompt } = given;
    const last = prompt.findLastIndex(({ role }) => role === "user");
    const chat = spoken(prompt.slice(0, last + 1));
    if (scope.user == null || chat.length === 0) return { params: given };

    const { filters, shared, metadata } = scope;
    const memory = server.user(scope.user);
    const recalled = await attempt(() =>
      memory.recall(spoken(prompt), { filters, shared, in_prompt: true, max_tokens: options.maxTokens }),
    );
    const params = recalled?.text ? { ...given, prompt: appended(prompt, last, recalled.text) } : given;
    if (scope.store === false) return { params };

    const thread = scope.thread ?? `chat-${await digest([new Date().toISOString().slice(0, 10), chat[0], metadata])}`;
    const store = async (messages: StoredTurn[]) => {
      if (messages.length > 0) await memory.addTurns(thread, messages, { metadata });
      return true;
    };
    // A tool loop's later steps may have a pruned chat, and so another id.
    const isFirstStep = !prompt.slice(last).some(({ role }) => role === "tool");
    const isStored = attempt(async () => store(isFirstStep ? await unanswered(prompt, last, scope.turn) : []));
    const id = `assistant-${scope.turn ?? (await digest(chat))}`;
    const keep = async (answer: string) =>
      (await isStored) && attempt(() => store(said("assistant", answer).map((turn) => ({ ...turn, id }))));
    return { params, keep };
  }

  return {
    // Version 7 takes any, and version 6 only this.
    specificationVersion: "v3",

    async wrapGenerate({ model, params: given }) {
      const { params, keep } = await begin(given);
      const result = await model.doGenerate(params).then(undefined, failing(keep));
      await keep?.(textOf(result.content, ""));
      return result;
    },

    async wrapStream({ model, params: given }) {
      const { params, keep } = await begin(given);
      const result = await model.doStream(params).then(undefined, failing(keep));
      return keep ? { ...result, stream: result.stream.pipeThrough(keeping(keep)) } : result;
    },
  };
}

function warn(error: unknown): void {
  console.warn(`diffmem: going on without memory: ${String(error)}`);
}

/** A misspelt `filters` would otherwise recall everything. */
function checked(scope: Scope): Scope {
  const unknown = Object.keys(scope).find((key) => !SCOPE_KEYS.includes(key));
  if (unknown) throw new TypeError(`${unknown} is not one of ${SCOPE_KEYS.join(", ")}`);
  return scope;
}

/** The person's turn is stored before the model's failure is passed on, so that a retry does not overtake it. */
function failing(keep: Exchange["keep"]): (error: unknown) => Promise<never> {
  return async (error) => {
    await keep?.("");
    throw error;
  };
}

/** Passes each part on at once. Only the stream's end waits for the store, so the next chat can recall it. */
function keeping(keep: (answer: string) => Promise<unknown>): TransformStream<StreamPart, StreamPart> {
  let answer = "";
  return new TransformStream({
    transform(part, controller) {
      if (part.type === "text-delta") answer += part.delta;
      controller.enqueue(part);
    },
    async flush() {
      await keep(answer);
    },
  });
}

/** All that stands before the text is unchanged, and so stays in the provider's cache. */
function appended(prompt: Prompt, at: number, text: string): Prompt {
  return prompt.map((message, index) =>
    index === at && message.role === "user"
      ? { ...message, content: [...message.content, { type: "text", text }] }
      : message,
  );
}

/**
 * The person's messages since the last answer. Each is known by the chat up to it: a regenerate has the same chat
 * before it, and a second "yes" has not. A given id names only the last one.
 */
async function unanswered(prompt: Prompt, last: number, turn: string | undefined): Promise<StoredTurn[]> {
  const first = turn ? last : prompt.findLastIndex(({ role }, at) => at < last && role === "assistant") + 1;
  const turns: StoredTurn[] = [];
  for (let at = first; at <= last; at++) {
    const id = `user-${turn ?? (await digest(spoken(prompt.slice(0, at + 1))))}`;
    turns.push(...spoken(prompt.slice(at, at + 1)).map((own) => ({ ...own, id })));
  }
  return turns;
}

function spoken(prompt: Prompt): Turn[] {
  return prompt.flatMap(({ role, content }) =>
    role === "user" || role === "assistant" ? said(role, textOf(content, "\n")) : [],
  );
}

function said(role: Turn["role"], text: string): Turn[] {
  const content = text.replace(RECALLED, "").trim();
  return content ? [{ role, content }] : [];
}

function textOf(parts: readonly { type: string; text?: string }[], separator: string): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join(separator);
}

async function digest(value: unknown): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(value)));
  return Array.from(new Uint8Array(hash, 0, 8), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
