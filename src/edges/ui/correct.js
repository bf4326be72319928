// @ts-check
// Adding, rewording and retiring one fact.

import { encodePath, request } from "./api.js";
import { under, write } from "./calls.js";
import { ask } from "./dialog.js";
import { h, href, inline, muted, route } from "./dom.js";
import { announce } from "./undo.js";
import { field, radios } from "./widgets.js";

const REWORDINGS = {
  reworded: ["It is the same, in better words", "It keeps its evidence."],
  changed: ["It has changed", "The old words stay as dated history."],
  wrong: ["It was wrong", "The old words were never true."],
};
const RETIREMENTS = {
  ended: ["It is no longer true", "It is recalled only as dated history."],
  wrong: ["It was never true", "The words that said it are marked as mistaken."],
  withdrawn: ["It should not be recalled", "Nor are the words behind it. The history keeps both."],
};

/** @param {string} [text] */
const wording = (text) =>
  h("label", {}, "Fact", h("textarea", { name: "content", rows: 3, required: true, class: "prose" }, text));

/** @param {Wire.Fact} fact */
const addressOf = (fact) => href("files", { path: fact.path, fact: fact.id });

/**
 * @param {Wire.Entity} [entity] Whom it is about. With none, the dialog asks.
 * @param {string[]} [headings] Those that its file has.
 */
export function addFact(entity, headings = []) {
  const content = [
    wording(),
    !entity && field("About whom or what", "entity", "", { placeholder: route().user }),
    field("Under the heading (optional)", "section", "", { list: "headings" }),
    h("datalist", { id: "headings" }, headings.map((value) => h("option", { value }))),
  ];
  const title = entity ? `Add a fact about ${entity.name}` : "Add a fact";
  ask({ title, verb: "Add it" }, content, async ({ content, section, entity: name }, origin) => {
    const isOther = entity && entity.type !== "profile";
    // Two files may have one name, and a path that is gone would be taken for the name of a new one.
    if (isOther) await request(under(origin.user, `files/${encodePath(entity.path)}`));
    const about = { entity: isOther ? entity.path : name || undefined };
    const fact = { content, section: section || undefined, source: "manual", ...about };
    const reply = await write("POST", "facts", fact, origin);
    announce("The fact was added.", reply, reply.fact ? addressOf(reply.fact) : undefined);
  });
}

/** @param {Wire.Fact} fact */
export function reword({ id, content, entity }) {
  const fields = [wording(content), radios("Why?", "reason", REWORDINGS)];
  ask({ title: `Reword a fact about ${entity}`, verb: "Save" }, fields, async ({ content, reason }, origin) => {
    const source = reason === "reworded" ? undefined : "manual";
    const reply = await write("POST", "facts", { content, reason, source, replaces: id }, origin);
    announce("The fact was reworded.", reply, addressOf(reply.fact));
  });
}

/** @param {Wire.Fact} fact */
export function retire({ id, content, entity }) {
  const fields = [
    h("p", { class: "claim" }, inline(content)),
    radios("Why?", "reason", RETIREMENTS),
    muted("This can be undone."),
  ];
  ask({ title: `Retire a fact about ${entity}`, verb: "Retire it" }, fields, async ({ reason }, origin) => {
    const path = `facts/${encodeURIComponent(id)}`;
    const { fact } = await (await request(under(origin.user, path))).json();
    if (fact.status !== "current") throw new Error("This fact was changed or retired meanwhile. Nothing was done.");
    const reply = await write("DELETE", `${path}?reason=${reason}`, undefined, origin);
    announce("The fact was retired.", reply);
  });
}
