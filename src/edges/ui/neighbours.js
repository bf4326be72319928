// @ts-check
// The graph around one entity. Each name has a row of its own, so none can cover another.

import { get } from "./api.js";
import { arrows, count, h, href, muted, svg } from "./dom.js";
import { graph } from "./graph.js";
import { fold } from "./marks.js";
import { naturally, put } from "./widgets.js";
import { zoomable } from "./zoom.js";

const [ROW, COLOURS, MATCHES] = [36, 6, 8];
// Up to this many entities, the whole picture fits on a wide screen.
const SMALL = 12;

/** @typedef {Wire.Entity & { around: Set<Linked>, colour: string }} Linked */

/**
 * @param {Wire.Entity[]} entities
 * @returns {Linked[]} The most linked first.
 */
function link(entities) {
  const types = [...new Set(entities.map(({ type }) => type))];
  /** @type {Map<string, Linked>} */
  const byPath = new Map(entities.map((entity) =>
    [entity.path, { ...entity, around: new Set(), colour: `colour-${types.indexOf(entity.type) % COLOURS}` }]));
  for (const node of byPath.values()) {
    for (const other of node.links.flatMap((path) => byPath.get(path) ?? [])) {
      node.around.add(other);
      other.around.add(node);
    }
  }
  return [...byPath.values()].sort(byLinks);
}

/**
 * @param {Linked} a
 * @param {Linked} b
 */
const byLinks = (a, b) => b.around.size - a.around.size || naturally(a.name, b.name);

/** @param {Linked[]} nodes */
function finder(nodes) {
  const list = h("ul", { class: "list matches" });
  const oninput = () => {
    const typed = fold(input.value.trim());
    const found = typed ? nodes.filter(({ name }) => fold(name).includes(typed)) : [];
    found.sort((a, b) => a.name.length - b.name.length || naturally(a.name, b.name));
    const items = found.slice(0, MATCHES).map(({ name, path }) =>
      h("li", {}, h("a", { href: href("graph", { path }) }, name)));
    put(list, items, typed && !found.length && h("li", { class: "muted" }, "No entity has that name."));
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => event.key === "Enter" && list.querySelector("a")?.click();
  const label = "Find an entity";
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, oninput, onkeydown });
  return h("div", { class: "finder", onkeydown: arrows }, input, list);
}

/**
 * @param {Linked} node
 * @param {{ x: number, y: number }} at
 * @param {"left" | "right" | "centre"} side Where its name goes.
 */
function dot(node, { x, y }, side) {
  const label = `${node.name}: ${count(node.facts, "fact")}, ${count(node.around.size, "link")}`;
  const name = [...node.name].length > 22 ? `${[...node.name].slice(0, 21).join("")}…` : node.name;
  const [dx, dy] = { left: [-18, 5], right: [18, 5], centre: [0, -26] }[side];
  const [view, radius] = side === "centre" ? ["files", 18] : ["graph", Math.min(13, 6 + Math.sqrt(node.around.size))];
  return svg("a", { href: href(view, { path: node.path }), "aria-label": label, class: side, tabindex: 0 },
    svg("title", {}, label), svg("circle", { cx: x, cy: y, r: radius, class: node.colour }),
    svg("text", { x: x + dx, y: y + dy }, name));
}

/**
 * @param {Linked} centre
 * @param {Linked[]} shown
 * @param {boolean} isWide If not, all are on one side.
 */
function fan(centre, shown, isWide) {
  const half = isWide ? Math.ceil(shown.length / 2) : shown.length;
  const height = Math.max(half, 3) * ROW + 20;
  const [left, width, reach] = isWide ? [-430, 860, 210] : [-40, 350, 115];
  const placed = shown.map((node, at) => {
    const [row, rows, sign] = at < half ? [at, half, 1] : [at - half, shown.length - half, -1];
    return { node, x: sign * reach, y: (row - (rows - 1) / 2) * ROW };
  });
  const middle = dot(centre, { x: 0, y: 0 }, "centre");
  // A narrow screen has no room for its name, which the heading gives.
  if (!isWide) middle.querySelector("text").remove();
  const frame = { viewBox: `${left} ${-height / 2} ${width} ${height}` };
  return svg("svg", { ...frame, role: "group", "aria-label": `Links of ${centre.name}` },
    placed.map(({ x, y }) => svg("path", { d: `M0 0C${x / 2} 0 ${x / 2} ${y} ${x} ${y}` })),
    middle, placed.map((at) => dot(at.node, at, at.x > 0 ? "right" : "left")));
}

/** @param {Record<string, string>} state */
export async function neighbours({ path, at, page = "0", whole }) {
  /** @type {{ entities: Wire.Entity[] }} */
  const { entities } = await get("graph", { at });
  const [nodes, isWide] = [link(entities), innerWidth >= 900];
  const centre = nodes.find((node) => node.path === path) ?? nodes[0];
  if (!centre || whole || (!path && isWide && nodes.length <= SMALL)) {
    return h("section", { class: "graph" },
      h("div", { class: "tools" }, h("h1", {}, "Graph"), finder(nodes)), graph(entities));
  }
  const [all, most] = [[...centre.around].sort(byLinks), isWide ? 24 : 12];
  const first = (Number(page) || 0) * most;
  const shown = all.slice(first, first + most);
  /**
   * @param {string} label
   * @param {number} step
   */
  const turn = (label, step) =>
    h("a", { id: label, href: href("graph", { path: centre.path, page: first / most + step }) }, label);
  const keys = new Map([centre, ...shown].map(({ type, colour }) => [type, colour]));
  const told = all.length > most ? `${first + 1} to ${first + shown.length} of ` : "";
  return h("section", { class: "graph" },
    h("div", { class: "tools" }, h("h1", {}, centre.name), finder(nodes),
      h("a", { class: "button", href: href("files", { path: centre.path }) }, "Open its file"),
      h("a", { class: "button", href: href("graph", { whole: "yes" }) }, "Whole picture")),
    h("div", { class: "row" }, [...keys].map(([type, colour]) => h("span", { class: `key ${colour}` }, type)),
      muted(`${told}${count(all.length, "neighbour")}.`, !all.length && " Consolidating turns mentions into links."),
      first > 0 && turn("Previous", -1), first + most < all.length && turn("Next", 1)),
    zoomable(fan(centre, shown, isWide)));
}
