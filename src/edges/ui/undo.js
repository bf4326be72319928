// @ts-check
// Taking a change back, after showing all that this changes.

import { mayWrite } from "./access.js";
import { ALL, get, post } from "./api.js";
import { isError, reasonOf, write } from "./calls.js";
import { factChanges, named } from "./changes.js";
import { askAfterPreview } from "./dialog.js";
import { go, h, href, muted, notify, route } from "./dom.js";
import { files as patchOf } from "./history.js";
import { button } from "./widgets.js";

/**
 * Says what was done, offers to take it back, and draws the page at `address`.
 * @param {string} text
 * @param {{ origin: import("./calls.js").Origin, commit?: string | null, commits?: string[],
 *   secrets_masked?: number }} reply
 * @param {string} [address]
 */
export function announce(text, reply, address = reply.origin.address) {
  const { origin, commit, commits = commit ? [commit] : [], secrets_masked: masked } = reply;
  if (masked) text += " What looked like a password or a key was masked.";
  if (!commits.length) notify("Nothing was changed.");
  else notify(text, origin.user === route().user && button("Undo", () => undo(commits)));
  if (location.hash === origin.address) go(address);
}

/**
 * @param {string[]} commits
 * @param {string} [address] Where to go afterwards.
 */
function undo(commits, address = location.hash) {
  const preview = async () => {
    /** @type {Wire.Undone} */
    const plan = await post("undo", { commits, dry_run: true });
    if (plan.already_undone) return { shown: muted("That was undone already."), isEmpty: true };
    // The plan lists facts only. Headings, links and notes show in the commits' own lines.
    const diffs = await Promise.all(commits.map((to) => get("diff", { to })));
    /** @type {{ sessions: Wire.Session[] }} */
    const { sessions } = plan.sessions?.length ? await get("sessions", { limit: ALL }) : { sessions: [] };
    const undone = new Set(sessions.filter(({ state }) => state === "undone").map((session) => session.session_id));
    const [changes, touched] = [factChanges(plan), plan.sessions ?? []];
    const shown = [
      muted("This is all that will change, in every file. Later changes stay, and so does the history."),
      changes || muted("No fact will change."),
      named("These conversations will no longer be recalled", touched.filter((id) => !undone.has(id))),
      named("These conversations will be recalled again", touched.filter((id) => undone.has(id))),
      h("details", { open: !changes }, h("summary", {}, "The change that is taken back, line by line"),
        diffs.map(({ patch }) => patchOf(patch))),
    ];
    return { shown };
  };
  askAfterPreview({ title: "Undo this?", verb: "Undo it" }, preview, async (_, origin) => {
    const { commit } = await write("POST", "undo", { commits }, origin);
    notify(commit ? "Undone. Everything later has stayed." : "That was undone already.");
    if (location.hash === origin.address) go(address);
  });
}

/**
 * The button for a commit. It appears once the server has said that the undo would work.
 * @param {{ commit: string, operation: string }} listed
 * @param {string} [path] The file to which the history is narrowed.
 */
export function undoButton({ commit, operation }, path) {
  if (!mayWrite()) return null;
  const place = h("span", { class: "undo muted" }, "Checking for undo…");
  /** @param {string} label */
  const offer = (label) => button(label, () => undo([commit], href("history", { path })));
  /** @param {Wire.Undone} plan */
  const planned = ({ already_undone: isDone, sessions }) => {
    const isSession = sessions?.length === 1 && operation !== "undo";
    return isDone ? "Undone already." : offer(isSession ? "Undo this session" : "Undo this change");
  };
  /** @param {unknown} error */
  const refused = (error) =>
    isError(error, "conflict") ? reasonOf(error).replace(/^Commit \w+/, "This") : offer("Undo this change");
  post("undo", { commit, dry_run: true }).then(planned, refused).then((shown) => place.replaceChildren(shown));
  return place;
}
