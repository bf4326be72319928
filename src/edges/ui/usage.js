// @ts-check
// The tokens spent on a user, as a bar for each day.

import { ALL, get } from "./api.js";
import { count, h, muted, svg } from "./dom.js";

const [DAYS, DAY_MS, HEIGHT, STEP] = [30, 86400000, 60, 10];

/** @param {number} number */
const tokens = (number) => `${number.toLocaleString("en")} token${number === 1 ? "" : "s"}`;

export async function usage() {
  // The server counts by UTC day.
  const days = Array.from({ length: DAYS }, (_, at) =>
    new Date(Date.now() - (DAYS - 1 - at) * DAY_MS).toISOString().slice(0, 10));
  /** @type {{ usage: (Wire.Usage & { day: string })[], total: Wire.Usage, limits: { user_daily_tokens?: number } }} */
  const { usage, total, limits } = await get("usage", { from: days[0], limit: ALL });
  if (!total.calls) return muted(`No model was asked in the last ${DAYS} days.`);
  /** @param {Wire.Usage} spent */
  const sum = (spent) => spent.prompt_tokens + spent.completion_tokens;
  const spent = days.map((day) => usage.filter((row) => row.day === day).reduce((all, row) => all + sum(row), 0));
  const most = Math.max(...spent);
  const bars = spent.map((amount, at) => {
    const height = Math.max(1, (HEIGHT * amount) / (most || 1));
    const shape = { x: at * STEP + 1, y: HEIGHT - height, width: STEP - 2, height, class: !amount && "none" };
    return svg("rect", shape, svg("title", {}, `${days[at]}: ${tokens(amount)}`));
  });
  const told = days.flatMap((day, at) => (spent[at] ? [`${day}: ${tokens(spent[at])}`] : [])).join("; ");
  const frame = { viewBox: `0 0 ${DAYS * STEP} ${HEIGHT}`, preserveAspectRatio: "none" };
  return h("figure", { class: "chart" },
    h("figcaption", { class: "muted" },
      `${tokens(sum(total))} in ${count(total.calls, "call")}. The highest day had ${tokens(most)}.`,
      limits.user_daily_tokens ? ` The limit is ${tokens(limits.user_daily_tokens)} a day.` : ""),
    svg("svg", { ...frame, role: "img", "aria-label": `Tokens by day. ${told}` }, bars),
    h("div", {}, h("small", {}, days[0]), h("small", {}, "today")));
}
