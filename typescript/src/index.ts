/** A client for diffmem. The middleware for the Vercel AI SDK is in `diffmem/ai`. */

export { DiffMem, UserMemory } from "./client.js";
export { DiffMemError, type ClientOptions, type RequestOptions } from "./connection.js";
export type { components, operations, paths } from "./schema.js";
export type { Body, Filters, Messages, Metadata, Query, Recall, Reply } from "./types.js";
