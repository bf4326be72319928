// The real AI SDK and the real server. Only the model is scripted.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";

import { generateText, jsonSchema, simulateReadableStream, stepCountIs, streamText, wrapLanguageModel } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { DiffMem } from "diffmem";
import { diffmemMiddleware } from "diffmem/ai";

import { serve } from "./server.js";

const TOLD = "My kayak is orange.";
const ASKED = "What colour is my kayak?";
const TOOL_CALL = { type: "tool-call", toolCallId: "1", toolName: "tide", input: "{}" };

const server = await serve();
after(server.stop);
const client = new DiffMem({ url: server.url });

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const thread = async (id) => (await client.user(id).request("GET", "threads/chat")).messages;

function ending(step) {
  const finishReason = { unified: step === TOOL_CALL ? "tool-calls" : "stop" };
  return { finishReason, usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } }, warnings: [] };
}

function streamed(text) {
  const deltas = text.split(/(?= )/).map((delta) => ({ type: "text-delta", id: "1", delta }));
  return [{ type: "text-start", id: "1" }, ...deltas, { type: "text-end", id: "1" }];
}

/** An assistant whose model answers from `script`, and then with "I see." */
function assistantOn(run, { script = [], memory = client, ...options } = {}) {
  const calls = [];
  const errors = [];
  function next(call) {
    calls.push(call);
    const step = script.shift() ?? "I see.";
    if (step instanceof Error) throw step;
    return step;
  }
  const scripted = new MockLanguageModelV3({
    async doGenerate(call) {
      const step = next(call);
      return { content: [step === TOOL_CALL ? step : { type: "text", text: step }], ...ending(step) };
    },
    async doStream(call) {
      const step = next(call);
      const chunks = [...(step === TOOL_CALL ? [step] : streamed(step)), { type: "finish", ...ending(step) }];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
  const middleware = diffmemMiddleware(memory, { onError: (error) => errors.push(error), ...options });
  const model = wrapLanguageModel({ model: scripted, middleware });
  const tools = { tide: { inputSchema: jsonSchema({ type: "object" }), execute: async () => "High at noon" } };
  return {
    calls,
    errors,
    prompt: () => JSON.stringify(calls.at(-1).prompt),
    async ask(prompt, diffmem) {
      const providerOptions = diffmem && { diffmem };
      const always = { model, system: "Be brief.", tools, stopWhen: stepCountIs(3), onError() {} };
      return (await run({ ...always, prompt, providerOptions })).text;
    },
  };
}

for (const [name, run] of Object.entries({ generateText, streamText })) {
  describe(name, () => {
    test("what one chat is told is at the end of the next chat's prompt, and is not stored again", async () => {
      const ada = { user: `${name}-ada` };
      const { ask, calls, errors } = assistantOn(run, { script: ["A fine boat.", "It is orange."] });
      assert.equal(await ask(TOLD, ada), "A fine boat.");
      await ask(ASKED, { ...ada, thread: "chat" });

      const [own, recalled] = calls[1].prompt.at(-1).content;
      assert.equal(own.text, ASKED);
      assert.match(recalled.text, /<recalled_memory>.*kayak is orange/s);
      assert.equal(calls[1].providerOptions?.diffmem, undefined);
      assert.deepEqual(await thread(ada.user), [user(ASKED), assistant("It is orange.")]);
      assert.deepEqual(errors, []);
    });

    test("a turn is stored once through a tool loop and a regenerate, and a second yes is stored too", async () => {
      const bo = { user: `${name}-bo`, thread: "chat" };
      const { ask, calls } = assistantOn(run, { script: [TOOL_CALL, "Sure?", "Sure?", "Sure?", "Booked.", "Done."] });
      const chat = [user("Book the tide"), assistant("Sure?"), user("yes"), assistant("Sure?"), user("yes")];
      for (const length of [1, 1, 3, 5, 5]) await ask(chat.slice(0, length), bo);

      assert.equal(calls[1].prompt.at(-1).role, "tool");
      assert.deepEqual(await thread(bo.user), [...chat, assistant("Booked."), assistant("Done.")]);
    });

    test("each message since the last answer is stored once, and no system prompt", async () => {
      const ivy = { user: `${name}-ivy`, thread: "chat" };
      const { ask } = assistantOn(run, { script: [new Error("Overloaded")] });
      const chat = [user("Hello"), user(TOLD), user("And it leaks.")];
      await assert.rejects(ask(chat.slice(0, 1), ivy));
      await ask(chat, ivy);
      assert.deepEqual(await thread(ivy.user), [...chat, assistant("I see.")]);
    });

    for (const [state, fail] of Object.entries({ down: (it) => it.stop(), hanging: (it) => it.hang() })) {
      test(`the assistant answers while the server is ${state}`, async (context) => {
        const failing = await serve();
        context.after(failing.stop);
        await fail(failing);
        const { ask, errors } = assistantOn(run, { memory: new DiffMem({ url: failing.url }), timeoutMs: 100 });
        assert.equal(await ask(TOLD, { user: "ada" }), "I see.");
        assert.deepEqual(errors.map(({ code }) => code), ["unreachable", "unreachable"]);
      });
    }
  });
}

test("a call has only its own user's memory, and none with no user", async () => {
  let current = "cy";
  const { ask, prompt, errors } = assistantOn(generateText, { scope: async () => ({ user: current }) });
  await ask(TOLD);
  await ask(ASKED);
  assert.match(prompt(), /orange/);
  for (const own of [{ user: "di" }, { user: null }]) {
    await ask(ASKED, own);
    assert.doesNotMatch(prompt(), /orange/);
  }
  current = undefined;
  const before = [await client.user("cy").history(), (await client.users()).users];
  await ask("My kayak is stolen.");
  assert.doesNotMatch(prompt(), /orange/);
  assert.deepEqual([await client.user("cy").history(), (await client.users()).users], before);
  assert.deepEqual(errors, []);
});

test("a call's undefined option leaves the scope's in force", async () => {
  const scope = () => ({ user: "jo", filters: { agent_id: "shop" }, store: false });
  const { ask, prompt } = assistantOn(generateText, { scope });
  await client.user("jo").remember("Has a kayak that frightens her", { agent_id: "therapist" });
  await client.user("jo").remember("Has an orange kayak", { agent_id: "shop" });
  const before = await client.user("jo").history();
  for (const key of ["filters", "store", "user"]) {
    await ask(ASKED, { [key]: undefined });
    assert.match(prompt(), /orange/);
    assert.doesNotMatch(prompt(), /frightens/);
  }
  assert.deepEqual(await client.user("jo").history(), before);
});

test("metadata, filters and shared memories keep agents apart", async () => {
  const as = (agent_id) => ({ user: "ed", metadata: { agent_id }, filters: { agent_id: [agent_id, null] } });
  const { ask, prompt } = assistantOn(generateText);
  await client.user("club").remember("Each kayak is kept in the boathouse");
  await ask("My kayak frightens me.", as("therapist"));
  await ask(TOLD, as("shop"));
  await ask(ASKED, { ...as("shop"), shared: ["club"] });
  assert.match(prompt(), /orange/);
  assert.match(prompt(), /boathouse/);
  assert.doesNotMatch(prompt(), /frightens/);
});

test("turns in the prompt are not recalled, and recalled text that comes back is not stored", async () => {
  const fay = { user: "fay", thread: "chat" };
  const frame = "<recalled_memory>\nOwns a yacht\n</recalled_memory>";
  const { ask, prompt } = assistantOn(generateText, { script: ["I see.", `Orange. ${frame}`] });
  await ask(TOLD, fay);
  await ask([user(TOLD), assistant("I see."), user(`${ASKED}\n${frame}`)], fay);
  assert.equal(prompt().split(TOLD).length, 2);
  assert.deepEqual(await thread("fay"), [user(TOLD), assistant("I see."), user(ASKED), assistant("Orange.")]);
});

test("a message's own id tells a repeat from a retry, and a call can store nothing", async () => {
  const { ask } = assistantOn(generateText);
  for (const turn of ["1", "1", "2"]) await ask("yes", { user: "gus", thread: "chat", turn });
  await ask("Write a title", { user: "gus", thread: "chat", store: false });
  assert.deepEqual(await thread("gus"), [user("yes"), assistant("I see."), user("yes"), assistant("I see.")]);
});

test("a refusal or a wrong scope is warned of, and recalls nothing", async (context) => {
  const warned = context.mock.method(console, "warn", () => {});
  await client.user("hal").remember(TOLD);
  for (const [scope, why] of [
    [() => ({ user: "hal", filters: { a: { b: 1 } }, store: false }), /filters/],
    [() => ({ user: "hal", filter: { agent_id: "shop" } }), /filter is not one of/],
    [() => ({ user: ".." }), /cannot be an id/],
    [() => Promise.reject(new Error("Not signed in")), /Not signed in/],
  ]) {
    const { ask, prompt } = assistantOn(generateText, { scope, onError: undefined });
    assert.equal(await ask(ASKED), "I see.");
    assert.doesNotMatch(prompt(), /orange/);
    assert.ok(warned.mock.calls.some(({ arguments: [text] }) => why.test(text)));
  }
});
