// The entities and the links between them, laid out by springs.

import { count, h, href, muted, svg } from "./dom.js";
import { zoomable } from "./zoom.js";

const MOST_SHOWN = 150;
const ROUNDS = 300;
const SPACING = 130;
const COLOURS = 6;

export function graph(entities) {
  const nodes = entities.map((entity) => ({ ...entity, neighbours: new Set() }));
  const byPath = new Map(nodes.map((node) => [node.path, node]));
  for (const node of nodes) {
    for (const other of node.links.map((path) => byPath.get(path))) {
      node.neighbours.add(other);
      other.neighbours.add(node);
    }
  }
  const shown = nodes.toSorted((a, b) => b.neighbours.size - a.neighbours.size || b.facts - a.facts).slice(0, MOST_SHOWN);
  const edges = shown.flatMap((a, at) => shown.slice(at + 1).filter((b) => a.neighbours.has(b)).map((b) => [a, b]));
  layOut(shown, edges);
  const types = [...new Set(nodes.map((node) => node.type))];
  const colour = (type) => `colour-${types.indexOf(type) % COLOURS}`;
  const lines = edges.map(([a, b]) => svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y }));
  const light = (node) => () => lines.forEach((line, at) => line.classList.toggle("lit", edges[at].includes(node)));
  const dots = shown.map((node) => {
    const radius = Math.min(26, 7 + 3 * Math.sqrt(node.facts));
    const label = `${node.name}: ${count(node.facts, "fact")}, ${count(node.neighbours.size, "link")}`;
    return svg("a", { href: href("graph", { path: node.path }), "aria-label": label, onmouseenter: light(node), onmouseleave: light(null), tabindex: 0 },
      svg("title", {}, label),
      svg("circle", { cx: node.x, cy: node.y, r: radius, class: colour(node.type) }),
      svg("text", { x: node.x, y: node.y + radius + 17 }, node.name.length > 26 ? `${node.name.slice(0, 25)}…` : node.name));
  });
  const reach = (axis, least) => Math.max(least, ...shown.map((node) => Math.abs(node[axis]))) + 100;
  const [x, y] = [reach("x", 300), reach("y", 110)];
  return [
    h("div", { class: "row" }, types.map((type) => h("span", { class: `key ${colour(type)}` }, type)),
      muted(shown.length < nodes.length ? `The ${shown.length} most linked of ${nodes.length} files.` : `${count(nodes.length, "file")}, ${count(edges.length, "link")}.`,
        !edges.length && " Consolidating turns mentions into links.")),
    zoomable(svg("svg", { viewBox: `${-x} ${-y} ${2 * x} ${2 * y}`, role: "group", "aria-label": "Links between entities" }, lines, dots))];
}

// It starts from a spiral and uses no chance, so the same memory gives the same picture.
function layOut(nodes, edges) {
  nodes.forEach((node, at) => Object.assign(node, { x: 80 * Math.sqrt(at) * Math.cos(2.4 * at), y: 50 * Math.sqrt(at) * Math.sin(2.4 * at) }));
  const push = (a, b, force) => {
    const [dx, dy] = [a.x - b.x, a.y - b.y];
    const distance = Math.hypot(dx, dy) || 1;
    const share = force(distance) / distance;
    [a.dx, a.dy, b.dx, b.dy] = [a.dx + dx * share, a.dy + dy * share, b.dx - dx * share, b.dy - dy * share];
  };
  for (let round = ROUNDS; round > 0; round--) {
    nodes.forEach((node) => Object.assign(node, { dx: -0.6 * node.x, dy: -1.8 * node.y }));
    nodes.forEach((a, at) => nodes.slice(at + 1).forEach((b) => push(a, b, (distance) => SPACING ** 2 / distance)));
    edges.forEach(([a, b]) => push(a, b, (distance) => -(distance ** 2) / (2.5 * SPACING)));
    for (const node of nodes) {
      const share = Math.min(1, round / 10 / (Math.hypot(node.dx, node.dy) || 1));
      [node.x, node.y] = [node.x + node.dx * share, node.y + node.dy * share];
    }
  }
}
