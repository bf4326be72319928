import assert from "node:assert/strict";
import { after, test } from "node:test";

import { DiffMem, DiffMemError } from "diffmem";

import { serve } from "./server.js";

const server = await serve({ API_KEY: "key", DIFFMEM_ONTOLOGY: "corporate" });
after(server.stop);
const client = new DiffMem({ url: `${server.url}/`, apiKey: "key" });
const contents = ({ facts }) => facts.map(({ content }) => content);

test("a memory from its first word to its erasure", async () => {
  const memory = client.user("auth0|a b?#%2e");
  assert.equal((await memory.recall("kayak")).text, "");
  assert.equal((await memory.recordSession("s", "User: I live in Bath.")).state, "pending");
  assert.ok((await client.users()).users.includes(memory.id));

  const bath = await memory.remember("Lives in Bath", { quote: "I live in Bath", session_id: "s" });
  const york = await memory.remember("Lives in York", { replaces: bath.fact.id });
  assert.equal((await memory.explain(york.fact.id)).history.length, 2);
  await memory.undo({ commit: (await memory.history({ limit: 1 })).commits[0].commit });
  assert.deepEqual(contents(await memory.facts()), ["Lives in Bath"]);
  assert.equal((await memory.retract(bath.fact.id, { reason: "wrong" })).fact.reason, "wrong");

  await memory.addTurns("t", [{ role: "user", content: "My kayak is orange." }]);
  assert.match((await memory.recall([{ role: "user", content: "My kayak?" }])).text, /orange/);
  await memory.forget({ text: "kayak" });
  assert.deepEqual((await memory.search("kayak")).lines, []);
  await memory.delete();
  assert.ok(!(await client.users()).users.includes(memory.id));
});

test("metadata, filters and expiry", async () => {
  const memory = client.user("ada");
  await memory.remember("Buys tea on Fridays", { metadata: { topic: ["food"] }, agent_id: "shop" });
  await memory.remember("Sees a therapist on Fridays", { agent_id: "therapist" });
  await memory.remember("Has a coupon for Fridays", { agent_id: "shop", expires_at: "2020-01-01" });
  await memory.recordSession("order", [{ role: "user", content: "More tea." }], { agent_id: "shop" });
  await memory.recordSession("hour", "User: I slept well.");

  const filters = { agent_id: "shop" };
  const { text } = await memory.recall("Fridays", { filters });
  assert.match(text, /Buys tea/);
  assert.doesNotMatch(text, /therapist|coupon/);
  assert.deepEqual(contents(await memory.facts({ filters: { topic: "food" } })), ["Buys tea on Fridays"]);
  assert.deepEqual((await memory.sessions({ filters })).sessions.map((it) => it.session_id), ["order"]);
});

test("a newcomer's token reads a shared memory until it is revoked", async () => {
  await client.user("team").remember("The van key is in the red box");
  const { id, token } = await client.issueToken("new", { reads: ["team"], expires_at: "2999-01-01" });
  const memory = new DiffMem({ url: server.url, apiKey: token }).user("new");
  assert.match((await memory.recall("van key", { shared: ["team"] })).text, /red box/);
  await client.revokeToken(id);
  await assert.rejects(memory.facts(), { code: "unauthorized" });
});

test("sessions are archived at once, and searched", async () => {
  const memory = client.user("archivist");
  await memory.archiveSessions([2, 3].map((n) => ({ session_id: `s${n}`, memory_input: `I own ${n} kayaks.` })));
  assert.deepEqual((await memory.search("kayaks")).lines.map((it) => it.session_id).sort(), ["s2", "s3"]);
});

test("tasks are listed and changed", async () => {
  const memory = client.user("planner");
  await memory.remember("Send the quote", { entity: "Apollo", type: "project", section: "Open Items" });
  const [task] = (await memory.tasks({ status: "open" })).tasks;
  assert.equal((await memory.updateTask(task.id, { status: "done" })).task.status, "done");
});

test("errors have the API's code", async () => {
  await assert.rejects(new DiffMem({ url: server.url, apiKey: "wrong" }).users(), { code: "unauthorized", status: 401 });
  await assert.rejects(client.user("ada").remember(""), { code: "invalid_request", message: /content/ });
  await assert.rejects(client.user("nobody").facts(), DiffMemError);
});

test("a wrong address and a server that is down are named", async () => {
  await assert.rejects(new DiffMem({ url: "localhost:8000" }).users(), { code: "invalid_request", message: /url must be/ });
  const down = await serve();
  await down.stop();
  await assert.rejects(new DiffMem({ url: down.url }).users(), { code: "unreachable", message: /ECONNREFUSED/ });
});

test("an id cannot lead to another route", async () => {
  for (const id of ["", ".", "..", undefined]) {
    assert.throws(() => client.user(id), { code: "invalid_request" });
    await assert.rejects(client.user("ada").retract(id), /cannot be an id/);
  }
  await client.user("kept").create();
  await assert.rejects(client.user("kept").retract("../../kept"), DiffMemError);
  assert.ok((await client.users()).users.includes("kept"));
});
