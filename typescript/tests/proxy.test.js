// OpenAI's own client through the proxy, with a scripted provider behind it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";

import { DiffMem } from "diffmem";
import OpenAI from "openai";

import { serve } from "./server.js";

const TOLD = "My kayak is orange.";
const ASKED = "When can my kayak go out?";
const CALL = { id: "call_1", type: "function", function: { name: "tide", arguments: '{"port":"Ely"}' } };
const tools = [{ type: "function", function: { name: "tide", parameters: { type: "object" } } }];

const requests = [];

/** It calls the tool if it is offered one and has no result yet. */
const provider = createServer(async (request, response) => {
  const body = await json(request);
  requests.push(body);
  const isCall = body.tools && body.messages.at(-1).role !== "tool";
  const finish_reason = isCall ? "tool_calls" : "stop";
  const reply = (choice) => JSON.stringify({ id: "1", model: "scripted", choices: [{ index: 0, ...choice }] });
  if (!body.stream) {
    const message = { role: "assistant", ...(isCall ? { tool_calls: [CALL] } : { content: "Very well." }) };
    response.writeHead(200, { "Content-Type": "application/json" }).end(reply({ message, finish_reason }));
    return;
  }
  const deltas = isCall ? [{ tool_calls: [{ index: 0, ...CALL }] }] : [{ content: "Very" }, { content: " well." }];
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  for (const delta of [{ role: "assistant" }, ...deltas]) response.write(`data: ${reply({ delta })}\n\n`);
  response.end(`data: ${reply({ delta: {}, finish_reason })}\n\ndata: [DONE]\n\n`);
});
await once(provider.listen(0, "127.0.0.1"), "listening");
const server = await serve({
  API_KEY: "key",
  LLM_BASE_URL: `http://127.0.0.1:${provider.address().port}/v1`,
  DEFAULT_MODEL: "scripted",
  PROXY_MODELS: "scripted",
});
after(async () => {
  await server.stop();
  provider.close();
});

const ways = {
  whole: (completions, body) => completions.create(body),
  streamed: (completions, body) => completions.stream(body).finalChatCompletion(),
};

for (const [user, complete] of Object.entries(ways)) {
  test(`${user}: a fact from one chat reaches the provider in the next, through a tool call`, async () => {
    const openai = new OpenAI({ baseURL: `${server.url}/memory/${user}/v1`, apiKey: "key" });
    const ask = async (body) => (await complete(openai.chat.completions, { model: "scripted", ...body })).choices[0].message;
    assert.equal((await ask({ messages: [{ role: "user", content: TOLD }] })).content, "Very well.");

    const messages = [{ role: "user", content: ASKED }];
    const called = await ask({ messages, tools });
    assert.equal(called.tool_calls[0].function.arguments, CALL.function.arguments);
    assert.deepEqual(requests.at(-1).tools, tools);
    assert.ok(requests.at(-1).messages[0].content.includes(TOLD));

    const result = { role: "tool", tool_call_id: called.tool_calls[0].id, content: "High at noon" };
    assert.equal((await ask({ messages: [...messages, called, result], tools })).content, "Very well.");
    assert.deepEqual(requests.at(-1).messages.at(-1), result);

    const memory = new DiffMem({ url: server.url, apiKey: "key" }).user(user);
    const { output } = await memory.request("POST", "run-command", { body: { command: "cat sessions/*" } });
    const counts = [TOLD, ASKED, "Very well.", "recalled_memory"].map((text) => output.split(text).length - 1);
    assert.deepEqual(counts, [1, 1, 2, 0], output);
  });
}
