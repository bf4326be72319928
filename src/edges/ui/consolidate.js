// @ts-check
// Tidying the memory, after a look at what that would do.

import { post } from "./api.js";
import { write } from "./calls.js";
import { askAfterPreview } from "./dialog.js";
import { h, muted } from "./dom.js";
import { files as patchOf } from "./history.js";
import { announce } from "./undo.js";
import { button, warning } from "./widgets.js";

async function preview() {
  /** @type {{ consolidate: Wire.Consolidation }} */
  const { consolidate: { diff, results, tools_run: tools, usage } } = await post("consolidate", { dry_run: true });
  const reports = tools.map((tool) => h("li", {}, h("b", {}, tool), ` ${results[tool].summary}`,
    [...results[tool].skipped, ...results[tool].errors].map((text) => h("small", {}, text))));
  const shown = [
    diff && muted("Nothing has changed yet. This is what would."),
    diff && usage.calls > 0 && warning("The model is asked again, and may answer otherwise. The result can be undone."),
    h("ul", { class: "reports" }, reports),
    diff ? patchOf(diff) : muted("There is nothing to tidy."),
  ];
  return { shown, isEmpty: !diff };
}

/**
 * @param {object} _
 * @param {import("./calls.js").Origin} origin
 */
async function consolidate(_, origin) {
  const { consolidate: { commits, status } } = await write("POST", "consolidate", {}, origin);
  const text = status === "partial" ? "Consolidated in part: the model left questions open." : "Consolidated.";
  announce(text, { origin, commits });
}

export const consolidation = () => [
  h("h2", {}, "Consolidation"),
  muted("It merges files that are about one thing, slims large ones, and turns mentions into links."),
  button("Preview consolidation",
    () => askAfterPreview({ title: "Consolidate?", verb: "Consolidate" }, preview, consolidate)),
];
