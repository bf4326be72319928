// @ts-check
// Joining two people's changes to one text, line by line.

// Past this, all between the first and the last changed line counts as one change.
const MOST_COMPARISONS = 4000000;

/** @typedef {{ start: number, end: number, lines: string[] }} Hunk The lines that replace a stretch of the base. */
/** @typedef {{ mine: string[], theirs: string[] }} Clash */

/**
 * @param {string[]} base
 * @param {string[]} side
 * @returns {Hunk[]}
 */
function hunks(base, side) {
  let [head, tail] = [0, 0];
  const shortest = Math.min(base.length, side.length);
  while (head < shortest && base[head] === side[head]) head++;
  while (head + tail < shortest && base.at(-1 - tail) === side.at(-1 - tail)) tail++;
  const [old, now] = [base.slice(head, base.length - tail), side.slice(head, side.length - tail)];
  if (old.length * now.length > MOST_COMPARISONS) return [{ start: head, end: head + old.length, lines: now }];
  // The length of the longest common subsequence of what is left of each.
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  /** @type {Hunk[]} */
  const found = [];
  for (let i = 0, j = 0; i < old.length || j < now.length; ) {
    if (old[i] === now[j]) {
      [i, j] = [i + 1, j + 1];
      continue;
    }
    if (found.at(-1)?.end !== head + i) found.push({ start: head + i, end: head + i, lines: [] });
    const hunk = found[found.length - 1];
    if (j < now.length && (i === old.length || common[i][j + 1] >= common[i + 1][j])) hunk.lines.push(now[j++]);
    else hunk.end = head + ++i;
  }
  return found;
}

/**
 * Keeps what either side wrote, and drops what either removed. Where both changed a line, both versions stay.
 * @param {string} base
 * @param {string} mine
 * @param {string} theirs
 * @returns {{ text: string, clashes: Clash[] }}
 */
export function merge(base, mine, theirs) {
  const lines = base.split("\n");
  const [my, their] = [mine, theirs].map((side) => hunks(lines, side.split("\n")));
  const clashes = my.flatMap((a) => their
    .filter((b) => Math.max(a.start, b.start) < Math.min(a.end, b.end) && a.lines.join("\n") !== b.lines.join("\n"))
    .map((b) => ({ mine: a.lines, theirs: b.lines })));
  const slots = [...lines, undefined].map((line) => ({ added: /** @type {string[]} */ ([]), line }));
  for (const { start, end, lines: added } of [...their, ...my]) {
    const slot = slots[start];
    // What both wrote in one place is kept once.
    const known = new Set(slot.added.filter((line) => line.trim()));
    const isSame = slot.added.length > 0 && slot.added.join("\n") === added.join("\n");
    if (!isSame) slot.added = slot.added.concat(added.filter((line) => !known.has(line)));
    for (let at = start; at < end; at++) slots[at].line = undefined;
  }
  const kept = slots.flatMap(({ added, line }) => (line === undefined ? added : [...added, line]));
  return { text: kept.join("\n"), clashes };
}
