// @ts-check
// The Open Items of all files, with their status.

import { mayWrite } from "./access.js";
import { ALL, get } from "./api.js";
import { write } from "./calls.js";
import { ask } from "./dialog.js";
import { badge, h, href, inline, muted, unlink } from "./dom.js";
import { kinds } from "./facts.js";
import { announce } from "./undo.js";
import { button, choice, field, heading, naturally, rows } from "./widgets.js";

// The server does not list its ontology's statuses. These are the default ones, and any in use are added.
const STATUSES = ["open", "in_progress", "blocked", "done", "cancelled"];

/** @param {Wire.Task} task */
const isFinished = ({ status }) => ["done", "cancelled"].includes(status);

/**
 * @param {Wire.Task} task
 * @param {string[]} statuses
 */
function change(task, statuses) {
  const options = Object.fromEntries(statuses.map((status) => [status, status.replaceAll("_", " ")]));
  const fields = [
    h("p", { class: "claim" }, inline(task.title)),
    choice("Status", "status", options, task.status),
    field("Due", "due", task.due ?? "", { type: "date" }),
  ];
  ask({ title: "Change a task", verb: "Save" }, fields, async ({ status, due }, origin) => {
    // What was not touched is not sent, since an agent may have changed it meanwhile.
    const body = { ...(status !== task.status && { status }), ...(due !== (task.due ?? "") && { due: due || null }) };
    if (!Object.keys(body).length) return;
    announce("The task was changed.", await write("PATCH", `tasks/${encodeURIComponent(task.id)}`, body, origin));
  });
}

/**
 * @param {Wire.Task} task
 * @param {string[]} statuses
 */
function taskRow(task, statuses) {
  const details = [task.owner, task.due && `due ${task.due}`].filter(Boolean).join(" · ");
  const properties = { id: `task-${task.id}`, "aria-label": `Change: ${unlink(task.title)}` };
  const link = h("a", { href: href("files", { path: task.path, fact: task.fact_id }) }, inline(task.title));
  return h("li", {}, h("span", {}, badge(task.status, isFinished(task) ? "" : "good"), link), h("small", {}, details),
    mayWrite() && button("Change", () => change(task, statuses), properties));
}

export async function tasks() {
  /** @type {{ tasks: Wire.Task[] }} */
  const { tasks } = await get("tasks", { limit: ALL });
  const statuses = [...new Set([...STATUSES, ...tasks.map((task) => task.status)])];
  tasks.sort((a, b) => Number(isFinished(a)) - Number(isFinished(b)) || naturally(a.due ?? "z", b.due ?? "z"));
  return h("section", { class: "page" }, heading("Tasks"), kinds("Tasks"),
    !tasks.length && muted("No tasks. A task is a fact under the heading Open Items."),
    rows(tasks, (task) => taskRow(task, statuses)));
}
