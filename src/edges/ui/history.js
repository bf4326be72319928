// The commits, and what each one changed.

import { get } from "./api.js";
import { factChanges } from "./changes.js";
import { arrows, badge, h, href, muted } from "./dom.js";
import { oneStop } from "./keys.js";
import { historySearch, pageWith } from "./past.js";
import { undoButton } from "./undo.js";

const PAGE = 100;
const LINES_SHOWN = 2000;

export async function history({ path: asked, session_id, since, until, commit, from: cursor }) {
  const { commits, older, at, from, filters } = await pageWith({ path: asked, session_id, since, until }, { commit, from: cursor, limit: PAGE });
  const { path } = filters;
  const link = (listed) => href("history", { ...filters, from, commit: listed.commit });
  const items = commits.map((listed, place) =>
    h("li", {}, h("a", { id: `commit-${listed.commit}`, href: link(listed), "aria-current": place === at && "page", class: listed.undone ? "undone" : "" },
      listed.message, h("small", {}, `${listed.date} · ${listed.operation}`))));
  const step = (label, to) => h("a", { id: label, class: "button", href: to, "aria-disabled": !to && "true" }, label);
  const nextPage = older && href("history", { ...filters, from: older });
  const steps = [
    step("Older", commits[at + 1] ? link(commits[at + 1]) : nextPage),
    step(at === 0 && from ? "Newest" : "Newer", commits[at - 1] ? link(commits[at - 1]) : from && href("history", filters)),
  ];
  return h("div", { class: "panes" },
    oneStop(h("nav", { class: "side wide", "aria-label": "Commits", "data-scroll": "commits", onkeydown: arrows },
      historySearch(filters),
      path && muted(`Of ${path} only. `, h("a", { href: href("history") }, "Show all")),
      h("ul", { class: "list" }, items), nextPage && h("p", {}, h("a", { href: nextPage }, "Older commits")))),
    h("article", { tabindex: 0 }, commits.length ? await change(commits[at], path, steps) : muted("No commit matches.")));
}

async function change({ commit, message, date, operation, session_id: session, undone }, path, steps) {
  const { patch, ...facts } = await get("diff", { to: commit, path });
  return [
    h("div", { class: "tools" }, h("code", {}, commit.slice(0, 8)), steps, h("a", { class: "button", href: href("files", { path, at: commit }) }, "The memory then")),
    h("h1", {}, message),
    h("div", { class: "tools about" }, h("p", {}, badge(date), badge(operation), undone && badge("undone", "warn"), session && h("a", { href: href("conversation", { session }) }, "The conversation")), !undone && undoButton({ commit, operation }, path)),
    factChanges(facts) || muted(operation === "forget" ? "What was erased is gone from every commit, so there is nothing to show." : "No fact changed."),
    files(patch),
  ];
}

export function files(patch) {
  const parts = patch.split(/^--- (?:a\/(.*)|\/dev\/null)\n\+\+\+ (?:b\/(.*)|\/dev\/null)\n(?=@@)/m);
  const shown = [];
  for (let at = 1; at < parts.length; at += 3) {
    const [path, lines] = [(parts[at + 1] ?? parts[at]).trimEnd(), parts[at + 2].trimEnd().split("\n")];
    const rows = lines.slice(0, LINES_SHOWN).filter((line) => !line.startsWith("\\"));
    const row = (line) => h({ "+": "ins", "-": "del", "@": "i" }[line[0]] ?? "span", {}, line);
    const rest = lines.length > LINES_SHOWN && h("i", {}, `${lines.length - LINES_SHOWN} more lines`);
    const open = !["index.md", "repo_guide.md"].includes(path);
    shown.push(h("details", { class: "patch", open }, h("summary", {}, path), h("pre", {}, rows.map(row), rest)));
  }
  return shown.toSorted((a, b) => b.open - a.open);
}
