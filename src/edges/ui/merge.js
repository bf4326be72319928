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
 * @param {boolean} [prefersMine] Where both changed a line, only mine stays.
 * @returns {{ text: string, clashes: Clash[] }}
 */
export function merge(base, mine, theirs, prefersMine = false) {
  const lines = base.split("\n");
  const [my, their] = [mine, theirs].map((side) => hunks(lines, side.split("\n")));
  /** @type {(a: Hunk, b: Hunk) => boolean} */
  const isClash = (a, b) =>
    Math.max(a.start, b.start) < Math.min(a.end, b.end) && a.lines.join("\n") !== b.lines.join("\n");
  const clashes = my.flatMap((a) =>
    their.filter((b) => isClash(a, b)).map((b) => ({ mine: a.lines, theirs: b.lines })));
  const taken = their.filter((b) => !prefersMine || !my.some((a) => isClash(a, b)));
  const slots = [...lines, undefined].map((line) => ({ added: /** @type {string[]} */ ([]), line }));
  for (const { start, end, lines: added } of [...taken, ...my]) {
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

/** @typedef {{ fields: Map<string, string>, write: (fields: string[]) => string }} Fields Each key with its text. */

/**
 * @param {string} text
 * @returns {Fields | undefined}
 */
export function yamlFields(text) {
  const [, before, inside, after] = text.match(/^(---\n)([^]*\n)(---\s*)$/) ?? [];
  if (!inside) return undefined;
  const fields = inside.split(/^(?=[^\s#-].*:)/m);
  return {
    fields: new Map(fields.map((field) => [field.split(":")[0], field])),
    write: (fields) => before + fields.join("") + after,
  };
}

/**
 * @param {string} text
 * @returns {Fields | undefined}
 */
export function jsonFields(text) {
  const [, before, inside, after] = text.match(/^([^{]*)(\{[^]*\})([^}]*)$/) ?? [];
  try {
    const entries = Object.entries(JSON.parse(inside));
    return {
      fields: new Map(entries.map(([key, value]) => [key, `${JSON.stringify(key)}:${JSON.stringify(value)}`])),
      write: (fields) => `${before}{${fields.join(",")}}${after}`,
    };
  } catch {
    return undefined;
  }
}

/**
 * Takes their changes, but keeps mine where both changed a field. By lines, its neighbours would clash with it.
 * @param {string} base
 * @param {string} mine
 * @param {string} theirs
 * @param {(text: string) => Fields | undefined} read
 */
export function mergeFields(base, mine, theirs, read) {
  const [old, my, their] = [base, mine, theirs].map(read);
  if (!old || !my || !their) return merge(base, mine, theirs, true).text;
  const keys = new Set([...my.fields.keys(), ...their.fields.keys()]);
  const fields = [...keys].map((key) => {
    const [was, a, b] = [old, my, their].map((side) => side.fields.get(key) ?? "");
    if (a === was) return b;
    return was && a && b ? merge(was, a, b, true).text : a;
  });
  return my.write(fields.filter(Boolean));
}
