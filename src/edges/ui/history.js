// The commits, and what each one changed.

import { committed, get, post } from "./api.js";
import { action, arrows, badge, h, href, muted, notify, unlink } from "./dom.js";

const PAGE = 100;
const LINES_SHOWN = 2000;

export async function history({ path, commit, from }) {
  const { commits, next_cursor: older } = await get("history", { path, cursor: from, limit: PAGE });
  const at = Math.max(0, commits.findIndex((listed) => listed.commit === commit));
  const link = (listed) => href("history", { path, from, commit: listed.commit });
  const items = commits.map((listed, place) =>
    h("li", {}, h("a", { id: `commit-${listed.commit}`, href: link(listed), "aria-current": place === at && "page", class: listed.undone ? "undone" : "" },
      listed.message, h("small", {}, `${listed.date} · ${listed.operation}`))));
  const step = (label, to) => h("a", { id: label, class: "button", href: to, "aria-disabled": !to && "true" }, label);
  const nextPage = older && href("history", { path, from: older });
  const steps = [
    step("Older", commits[at + 1] ? link(commits[at + 1]) : nextPage),
    step("Newer", commits[at - 1] ? link(commits[at - 1]) : from && href("history", { path })),
  ];
  return h("div", { class: "panes" },
    h("nav", { class: "side wide", "aria-label": "Commits", "data-scroll": "commits", onkeydown: arrows },
      path && muted(`Of ${path} only. `, h("a", { href: href("history") }, "Show all")),
      h("ul", { class: "list" }, items), nextPage && h("p", {}, h("a", { href: nextPage }, "Older commits"))),
    h("article", {}, commits.length ? await change(commits[at], path, steps) : muted("No commit has changed it.")));
}

async function change({ commit, message, date, operation, session_id: session, undone }, path, steps) {
  const { patch, added, removed, changed } = await get("diff", { to: commit, path });
  const undo = async () => {
    const reply = await post("undo", { commit });
    if (reply.already_undone) notify("That was undone already.");
    else committed("Undone. Everything later has stayed.", reply.commit, href("history", { path }));
  };
  const isSession = session && ["session", "transcript"].includes(operation);
  const line = (fact, ...words) => h("li", {}, h("a", { href: href("files", { fact: fact.id, path: fact.path }) }, fact.entity), words);
  const facts = [
    ...added.map((fact) => line(fact, h("ins", {}, unlink(fact.content)))),
    ...changed.map((pair) => line(pair.new, h("del", {}, unlink(pair.old.content)), " → ", h("ins", {}, unlink(pair.new.content)))),
    ...removed.map((fact) => line(fact, h("del", {}, unlink(fact.content)))),
  ];
  return [
    h("div", { class: "tools" }, h("code", {}, commit.slice(0, 8)), steps, !undone && action(isSession ? "Undo this session" : "Undo this change", undo)),
    h("h1", {}, message),
    h("p", {}, badge(date), badge(operation), undone && badge("undone", "warn")),
    facts.length ? h("ul", { class: "changes" }, facts) : muted("No fact changed."),
    files(patch),
  ];
}

function files(patch) {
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
