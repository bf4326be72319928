/** Short names for parts of the generated schema. */

import type { components, operations } from "./schema.js";

type Operation = keyof operations;
type Json<Part> = Part extends { content: { "application/json": infer Value } } ? Value : never;
type Scalar = string | number | boolean;

export type Schemas = components["schemas"];
export type Body<Name extends Operation> = Json<operations[Name]["requestBody"]>;
export type Query<Name extends Operation> = NonNullable<operations[Name]["parameters"]["query"]>;
export type Reply<Name extends Operation> = operations[Name]["responses"] extends { 200: infer Success }
  ? Json<Success>
  : never;

/** The reply of a job that was waited for. */
export type Finished<Name extends Operation> = Exclude<Reply<Name>, Schemas["Queued"]>;

export type Metadata = Record<string, Scalar | Scalar[]>;

/** Every key must match. A list is any of its values, and `null` matches where the key is absent. */
export type Filters = Record<string, Scalar | null | (Scalar | null)[]>;

/** The server reads them as OpenAI, Anthropic, Gemini, the Vercel AI SDK and LangChain write them. */
export type Messages = readonly object[];

/** A new user has no commit. */
export type Recall = Pick<Reply<"retrieve">, "status" | "text" | "tokens" | "blocks" | "mode" | "plan" | "warnings"> & {
  commit: string | null;
};

/** With `filters` as an object, where a query has them as JSON. */
export type Filtered<Options> = Omit<Options, "filters"> & { filters?: Filters };
