// The files: reading one, a fact's evidence beside it, and editing.

import { mayWrite } from "./access.js";
import { ALL, encodePath, get, send } from "./api.js";
import { addFact } from "./correct.js";
import { arrows, badge, filter, go, h, href, inline, muted, unlink } from "./dom.js";
import { hasDraft } from "./drafts.js";
import { editLink, editor } from "./editor.js";
import { evidence } from "./evidence.js";
import { oneStop } from "./keys.js";
import { markIn, wordsOf } from "./marks.js";
import { button, naturally } from "./widgets.js";

const GENERATED = ["index.md", "repo_guide.md", "followups.md"];

export async function files({ user, path, fact, edit, at, text }) {
  const [{ files }, { entities }] = await Promise.all([get("files", { limit: ALL, at }), get("graph", { at })]);
  const explained = fact && (await get(`facts/${encodeURIComponent(fact)}`).catch(absent));
  path ??= explained?.fact.path ?? entities[0]?.path ?? files[0].path;
  const exists = files.some((file) => file.path === path);
  const isEditable = mayWrite() && (exists || hasDraft(user, path)) && path.endsWith(".md") && !GENERATED.includes(path);
  edit &&= isEditable;
  const content = edit ? await editor(path) : exists ? await reader(path, fact, at) : muted(at ? "This file was not there then." : "This file is not there any more.");
  const chosen = content.querySelector(".fact[aria-current]");
  if (chosen) markIn(chosen, wordsOf(text));
  const entity = entities.find((entity) => entity.path === path);
  const headings = [...content.querySelectorAll("h2")].map((heading) => heading.textContent);
  const tools = h("div", { class: "tools" }, h("code", {}, path),
    h("a", { class: "button", href: href("history", { path }) }, "Changes"),
    isEditable && !edit && [entity && button("Add a fact", () => addFact(entity, headings)), editLink(path)]);
  return h("div", { class: "panes" },
    oneStop(tree(files, entities, path)),
    h("article", { "data-scroll": path, tabindex: 0, onkeydown: arrows }, tools, fact && !explained && muted("That fact is not in the memory now."), content),
    explained && !edit && evidence(explained, path, text));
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
  for (const items of groups.values()) items.sort((a, b) => naturally(a.textContent, b.textContent));
  const list = h("div", {}, [...groups].map(([title, items]) => [h("h2", {}, title), h("ul", { class: "list" }, items)]));
  return h("nav", { class: "side", "aria-label": "Files", "data-scroll": "files", onkeydown: arrows }, filter("Find a file", list), list);
}

async function reader(path, chosen, at) {
  if (!path.endsWith(".md")) return h("pre", {}, await (await send(`files/${encodePath(path)}${at ? `?at=${encodeURIComponent(at)}` : ""}`)).text());
  const { blocks, descriptor, links } = await get(`outline/${encodePath(path)}`, { at });
  const page = h("div", { class: "markdown" });
  for (const { kind, level, text, number, fact_id: id, marks = [] } of blocks) {
    if (kind === "heading") {
      page.append(h(`h${level}`, {}, inline(text, links)));
      continue;
    }
    const address = id && href("files", { path, fact: id });
    const why = id && h("a", { id: `fact-${id}`, class: "why", href: address, "aria-label": `Why? Evidence for: ${unlink(text)}` }, "why?");
    const onclick = ({ target }) => id && !target.closest("a") && getSelection().isCollapsed && go(address);
    const properties = { class: `${id ? "fact" : ""} depth-${Math.min(level, 3)}`, "aria-current": Boolean(id) && id === chosen && "true", value: number, onclick };
    const words = kind === "code" ? text : inline(text, links);
    const line = h({ bullet: "li", code: "pre" }[kind] ?? "p", properties, words, marks.map((mark) => badge(mark, "warn")), why);
    const tag = number == null ? "ul" : "ol";
    const list = page.lastChild?.localName === tag ? page.lastChild : kind === "bullet" && page.appendChild(h(tag));
    (kind === "bullet" ? list : page).append(line);
  }
  if (blocks.every(({ kind }) => kind === "heading")) page.append(muted("It holds no facts yet."));
  const shown = Object.entries(descriptor).filter(([key, value]) => !/title|name|cues|strength|related|file/.test(key) && String(value));
  const details = shown.map(([key, value]) => h("span", {}, h("b", {}, key), unlink([value].flat().map(plain).join(", "))));
  page.insertBefore(h("p", { class: "details" }, details), page.querySelector("h1")?.nextSibling ?? page.firstChild);
  if (!chosen && page.querySelector(".fact")) page.append(h("p", { class: "muted hint" }, "Click a fact to see where it came from."));
  return page;
}

const plain = (value) => (typeof value === "object" ? JSON.stringify(value) : value);
