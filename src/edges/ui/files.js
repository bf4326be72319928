// The files: reading one, a fact's evidence beside it, and editing.

import { ALL, committed, encodePath, get, send } from "./api.js";
import { action, arrows, badge, filter, go, h, href, inline, muted, unlink } from "./dom.js";

const GENERATED = ["index.md", "repo_guide.md", "followups.md"];
const SOURCES = { user: "said by a person", assistant: "said by the assistant", manual: "written by hand" };
// Unsaved text, by user and file, with the version that it was begun from. It outlasts a look at another view.
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

export async function files({ path, fact, edit }) {
  const [{ files }, { entities }] = await Promise.all([get("files", { limit: ALL }), get("graph")]);
  const explained = fact && (await get(`facts/${encodeURIComponent(fact)}`).catch(absent));
  path ??= explained?.fact.path ?? entities[0]?.path ?? files[0].path;
  const exists = files.some((file) => file.path === path);
  const content = !exists ? muted("This file is not there any more.") : await (edit ? editor(path) : reader(path, fact));
  const isEditable = exists && path.endsWith(".md") && !GENERATED.includes(path) && !edit;
  const tools = h("div", { class: "tools" }, h("code", {}, path),
    h("a", { class: "button", href: href("history", { path }) }, "Changes"),
    isEditable && h("a", { class: "button", href: href("files", { path, edit: "yes" }) }, "Edit"));
  return h("div", { class: "panes" },
    tree(files, entities, path),
    h("article", { "data-scroll": path, onkeydown: arrows }, tools, content),
    explained && !edit && evidence(explained, path));
}

function absent(error) {
  if (error.code !== "not_found") throw error;
}

function tree(files, entities, current) {
  const named = new Map(entities.map((entity) => [entity.path, entity]));
  const groups = new Map(entities.map((entity) => [entity.type, []]));
  for (const { path } of files.toSorted((a, b) => a.path.includes("/") ? b.path.includes("/") - 1 : b.path.includes("/"))) {
    const group = named.get(path)?.type ?? (path.includes("/") ? path.split("/")[0] : "other");
    const label = named.get(path)?.name ?? path.split("/").pop();
    const link = h("a", { id: `file-${path}`, href: href("files", { path }), "aria-current": path === current && "page" }, label);
    groups.set(group, groups.get(group) ?? []).get(group).push(h("li", {}, link));
  }
  const list = h("div", {}, [...groups].map(([title, items]) => [h("h2", {}, title), h("ul", { class: "list" }, items)]));
  return h("nav", { class: "side", "aria-label": "Files", "data-scroll": "files", onkeydown: arrows }, filter("Find a file", list), list);
}

async function reader(path, chosen) {
  if (!path.endsWith(".md")) return h("pre", {}, await (await send(`files/${encodePath(path)}`)).text());
  const { blocks, descriptor, links } = await get(`outline/${encodePath(path)}`);
  const page = h("div", { class: "markdown" });
  for (const { kind, level, text, fact_id: id, marks = [] } of blocks) {
    if (kind === "heading") {
      page.append(h(`h${level}`, {}, inline(text, links)));
      continue;
    }
    const address = id && href("files", { path, fact: id });
    const why = id && h("a", { id: `fact-${id}`, class: "why", href: address, "aria-label": `Evidence for: ${unlink(text)}` }, "why?");
    const onclick = ({ target }) => id && !target.closest("a") && getSelection().isCollapsed && go(address);
    const properties = { class: `${id ? "fact" : ""} depth-${Math.min(level, 3)}`, "aria-current": Boolean(id) && id === chosen && "true", onclick };
    const words = kind === "code" ? text : inline(text, links);
    const line = h({ bullet: "li", code: "pre" }[kind] ?? "p", properties, words, marks.map((mark) => badge(mark, "warn")), why);
    const list = page.lastChild?.tagName === "UL" ? page.lastChild : kind === "bullet" && page.appendChild(h("ul"));
    (kind === "bullet" ? list : page).append(line);
  }
  const shown = Object.entries(descriptor).filter(([key, value]) => !/title|name|cues|strength|related|file/.test(key) && String(value));
  const details = shown.map(([key, value]) => h("span", {}, h("b", {}, key), unlink([value].flat().map(plain).join(", "))));
  page.insertBefore(h("p", { class: "details" }, details), page.querySelector("h1")?.nextSibling ?? page.firstChild);
  if (!chosen && page.querySelector(".fact")) page.append(h("p", { class: "muted hint" }, "Click a fact to see where it came from."));
  return page;
}

const plain = (value) => (typeof value === "object" ? JSON.stringify(value) : value);

async function editor(path) {
  const response = await send(`files/${encodePath(path)}`);
  const original = new TextDecoder("utf-8", { fatal: true }).decode(await response.arrayBuffer());
  const key = href("files", { path });
  const { text, tag } = drafts.get(key) ?? { text: original, tag: response.headers.get("ETag") };
  const oninput = () => drafts.set(key, { text: area.value, tag });
  const area = h("textarea", { "aria-label": `The text of ${path}`, spellcheck: "false", "data-first": true, oninput }, text);
  const save = action("Save", async () => {
    const body = original.includes("\r\n") ? area.value.replaceAll("\n", "\r\n") : area.value;
    const put = { method: "PUT", body, headers: { "If-Match": tag } };
    const saved = body !== original && (await send(`files/${encodePath(path)}`, put).catch(stale));
    drafts.delete(key);
    if (saved) committed("Saved.", (await saved.json()).commit, key);
    else go(key);
  }, "primary");
  area.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && save.click());
  const cancel = h("a", { class: "button", href: key, onclick: () => drafts.delete(key) }, "Cancel");
  return [area, h("div", { class: "row" }, save, cancel, muted("Each bullet is a fact. Ctrl+Enter saves."))];
}

function stale(error) {
  if (error.code !== "precondition_failed") throw error;
  throw new Error("The file has changed since you began. Copy your text, cancel, and edit it again.");
}

function evidence({ fact, transcript, history }, path) {
  const quotes = fact.evidence?.quotes.map((quote) => quote.text) ?? [];
  const lines = transcript.map(({ line, text, quoted }) =>
    h("li", { value: line, class: quoted ? "quoted" : "" }, quoted ? marked(text, quotes) : text));
  const session = fact.evidence?.session_id;
  const versions = history.map(({ id, content, timestamp, status }) =>
    h("li", { class: status }, h("a", { href: href("files", { path, fact: id }) }, unlink(content)), h("small", {}, timestamp)));
  const retract = async () => {
    const reply = await (await send(`facts/${encodeURIComponent(fact.id)}`, { method: "DELETE" })).json();
    committed("The fact was retracted.", reply.commit);
  };
  return h("aside", { "aria-label": "Evidence" },
    h("div", { class: "tools" }, h("h2", {}, "Evidence"), h("a", { class: "button", href: href("files", { path }) }, "Close")),
    h("p", { class: "claim" }, inline(fact.content)),
    h("p", {}, badge(fact.status, fact.status === "current" ? "good" : "warn"), badge(SOURCES[fact.source] ?? fact.source), fact.timestamp && badge(fact.timestamp)),
    lines.length > 0 && [h("h3", {}, `In session ${session}`), h("ol", { class: "transcript" }, lines)],
    !lines.length && (quotes.length ? [h("blockquote", {}, fact.evidence.quote), muted("This quote came with no session, so it is unchecked.")] : muted("No quote is recorded for it.")),
    fact.other_evidence && [h("h3", {}, "Also said as"), fact.other_evidence.map(({ quote }) => h("blockquote", {}, quote))],
    fact.review && [h("h3", {}, "Reflection"), h("p", {}, fact.review.reason)],
    versions.length > 1 && [h("h3", {}, "Over time"), h("ul", { class: "versions" }, versions)],
    fact.status === "current" && h("p", {}, action("Retract this fact", retract)));
}

function marked(line, quotes) {
  const quote = quotes.flatMap((quote) => quote.split("\n")).find((quote) => quote && line.includes(quote));
  if (!quote) return h("mark", {}, line);
  const at = line.indexOf(quote);
  return [line.slice(0, at), h("mark", {}, quote), line.slice(at + quote.length)];
}
