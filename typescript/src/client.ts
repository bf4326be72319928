/** The API's routes. Options and replies have the API's own names. */

import { type ClientOptions, DiffMemError, part, type RequestOptions, send } from "./connection.js";
import type { Body, Filtered, Finished, Messages, Query, Recall, Reply, Schemas } from "./types.js";

type RecallOptions = Filtered<Omit<Body<"retrieve">, "query" | "conversation">>;
type SessionOptions = Omit<Body<"process_and_commit">, "session_id" | "messages" | "memory_input">;

/** A server. It holds no state, so one serves all users and all requests. */
export class DiffMem {
  // Private, so that logging a client does not print its key.
  readonly #options: ClientOptions;

  constructor(options: ClientOptions = {}) {
    this.#options = options;
  }

  /** One user's memory. It makes no request, so it can be called each time. */
  user(id: string): UserMemory {
    return new UserMemory(this, id);
  }

  /** The same server, with another time limit for each request. */
  withTimeout(timeoutMs: number): DiffMem {
    return new DiffMem({ ...this.#options, timeoutMs });
  }

  users(query: Query<"users"> = {}): Promise<Reply<"users">> {
    return this.request("GET", "/server/users", { query });
  }

  /** A key to one user's memory, which may also recall from those in `reads`. It is shown this once. */
  issueToken(userId: string, options: Omit<Body<"issue_token">, "user_id"> = {}): Promise<Reply<"issue_token">> {
    return this.request("POST", "/server/tokens", { body: { ...options, user_id: userId } });
  }

  /** It stops working at once. */
  async revokeToken(tokenId: string): Promise<Reply<"revoke_token">> {
    return this.request("DELETE", `/server/tokens/${part(tokenId)}`);
  }

  /** Any route that takes and gives JSON. */
  request<Result = unknown>(method: string, path: string, options: RequestOptions = {}): Promise<Result> {
    return send(this.#options, method, path, options);
  }
}

export class UserMemory {
  readonly #server: DiffMem;
  readonly #path: string;

  constructor(
    server: DiffMem,
    readonly id: string,
  ) {
    this.#server = server;
    this.#path = `/memory/${part(id)}`;
  }

  /** Any route under `/memory/{user_id}/` that takes and gives JSON. */
  request<Result = unknown>(method: string, route: string, options?: RequestOptions): Promise<Result> {
    return this.#server.request(method, route ? `${this.#path}/${route}` : this.#path, options);
  }

  /** What a question or a conversation needs. `text` is ready for a prompt, and empty for a new user. */
  async recall(asked: string | Messages, options: RecallOptions = {}): Promise<Recall> {
    const body = { ...options, [typeof asked === "string" ? "query" : "conversation"]: asked };
    try {
      return await this.request<Recall>("POST", "retrieve", { body });
    } catch (error) {
      if (!isUnknownUser(error)) throw error;
      return { status: "success", text: "", tokens: 0, commit: null, mode: "fast", blocks: [] };
    }
  }

  /** Finds words in all facts and transcripts, also in what is no longer recalled. */
  search(text: string, query: Omit<Query<"search">, "text"> = {}): Promise<Reply<"search">> {
    return this.request("GET", "search", { query: { ...query, text } });
  }

  /** Stores a fact as it is, about the user or about `entity`. */
  remember(content: string, options: Omit<Schemas["FactRequest"], "content"> = {}): Promise<Reply<"add_facts">> {
    return this.request("POST", "facts", { body: { ...options, content } });
  }

  /** Facts with their evidence. */
  facts(query: Filtered<Query<"list_facts">> = {}): Promise<Reply<"list_facts">> {
    return this.request("GET", "facts", { query });
  }

  /** A fact with its quote in the transcript, and the facts before and after it. */
  async explain(factId: string): Promise<Reply<"explain_fact">> {
    return this.request("GET", `facts/${part(factId)}`);
  }

  /** Takes a fact back, by default as `withdrawn`. History keeps it. */
  async retract(factId: string, query: Query<"retract_fact"> = {}): Promise<Reply<"retract_fact">> {
    return this.request("DELETE", `facts/${part(factId)}`, { query });
  }

  /** Archives a conversation and distils it. Sending it again adds only the new turns. */
  recordSession(
    sessionId: string,
    said: string | Messages,
    options: SessionOptions = {},
  ): Promise<Finished<"process_and_commit">> {
    const body = { ...options, session_id: sessionId, [typeof said === "string" ? "memory_input" : "messages"]: said };
    return this.#creating(() => this.request("POST", "process-and-commit", { body }));
  }

  /** Archives up to 1,000 in one commit, to be distilled later. */
  archiveSessions(sessions: Body<"archive_sessions">["sessions"]): Promise<Reply<"archive_sessions">> {
    return this.request("POST", "sessions", { body: { sessions } });
  }

  /** Stores messages as they are spoken. They can be recalled at once, and are distilled later. */
  addTurns(
    threadId: string,
    messages: Messages,
    options: Omit<Body<"add_turns">, "thread_id" | "messages"> = {},
  ): Promise<Reply<"add_turns">> {
    return this.request("POST", "turns", { body: { ...options, thread_id: threadId, messages } });
  }

  sessions(query: Filtered<Query<"list_sessions">> = {}): Promise<Reply<"list_sessions">> {
    return this.request("GET", "sessions", { query });
  }

  tasks(query: Query<"list_tasks"> = {}): Promise<Reply<"list_tasks">> {
    return this.request("GET", "tasks", { query });
  }

  /** A `null` takes the date or the owner away. */
  async updateTask(taskId: string, body: Body<"update_task">): Promise<Reply<"update_task">> {
    return this.request("PATCH", `tasks/${part(taskId)}`, { body });
  }

  /** Commits, newest first. */
  history(query: Query<"history"> = {}): Promise<Reply<"history">> {
    return this.request("GET", "history", { query });
  }

  /** Takes back a session or commits, and keeps everything later. */
  undo(body: Body<"undo">): Promise<Reply<"undo">> {
    return this.request("POST", "undo", { body });
  }

  /** Erases a text, a fact, a session or a thread from all history. It cannot be undone. */
  forget(body: Body<"forget">): Promise<Finished<"forget">> {
    return this.request("POST", "forget", { body });
  }

  /** Creates the user with an empty profile, unless they have one. */
  create(): Promise<Reply<"create_user">> {
    return this.request("PUT", "");
  }

  /** Erases the user from all storage. It cannot be undone. */
  delete(): Promise<Finished<"delete_user">> {
    return this.request("DELETE", "");
  }

  async #creating<Result>(call: () => Promise<Result>): Promise<Result> {
    try {
      return await call();
    } catch (error) {
      if (!isUnknownUser(error)) throw error;
      await this.create();
      return call();
    }
  }
}

function isUnknownUser(error: unknown): boolean {
  return error instanceof DiffMemError && error.code === "user_not_found";
}
