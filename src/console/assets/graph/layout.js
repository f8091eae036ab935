// Places boxes in columns, each as near as it can be to those that it is joined to. Unconnected parts of the graph
// lie one below another.

/** @import { Box } from "./model.js" */

/**
 * A place in a column: a box, or a gap that is kept free for lines to pass through.
 * @typedef {{box?: Box, column: number, height: number, middle: number, left: Slot[], right: Slot[]}} Slot
 * @typedef {{from: Box, to: Box, slots: Slot[]}} Line
 */

const GAP = 20;
const PART_GAP = 32;
const SWEEPS = 4;
/** A line that spans more columns gets no gaps, and passes behind the boxes. This keeps the work linear. */
const LONGEST_ROUTED = 8;

/** @type {(boxes: Box[], heightOf: (box: Box) => number) => {slots: Slot[], lines: Line[], height: number}} */
export function layOut(boxes, heightOf) {
  const slots = new Map(boxes.map((box) => [box, slotIn(box.column, heightOf(box), box)]));
  const lines = route(slots);
  let top = 0;
  for (const part of connectedParts([...slots.values()])) top = arrange(part, top) + PART_GAP;
  return { slots: [...slots.values()], lines, height: Math.max(0, top - PART_GAP) };
}

/** @type {(column: number, height: number, box?: Box) => Slot} */
const slotIn = (column, height, box) => ({ box, column, height, middle: 0, left: [], right: [] });

/** @type {(left: Slot, right: Slot) => Slot} */
function join(left, right) {
  left.right.push(right);
  right.left.push(left);
  return right;
}

/** @type {(slots: Map<Box, Slot>) => Line[]} Lines that leave one box share their gaps. */
function route(slots) {
  const trunks = new Map([...slots].map(([box, slot]) => [box, [slot]]));
  return [...slots].flatMap(([to, end]) =>
    [...to.dependencies].map((from) => {
      const trunk = trunks.get(from) ?? [];
      const span = to.column - from.column;
      const length = span > LONGEST_ROUTED ? 1 : span;
      for (let last = trunk.at(-1); last && trunk.length < length; last = trunk.at(-1)) {
        trunk.push(join(last, slotIn(last.column + 1, 0)));
      }
      return { from, to, slots: [...trunk.slice(0, length), join(trunk[length - 1] ?? end, end)] };
    }),
  );
}

/** @type {(slots: Slot[]) => Slot[][]} The largest first. */
function connectedParts(slots) {
  /** @type {Set<Slot>} */
  const seen = new Set();
  const parts = [];
  for (const first of slots) {
    if (seen.has(first)) continue;
    const part = new Set([first]);
    for (const slot of part) {
      seen.add(slot);
      for (const next of [...slot.left, ...slot.right]) part.add(next);
    }
    parts.push([...part]);
  }
  return parts.sort((a, b) => b.length - a.length);
}

/** @type {(part: Slot[], top: number) => number} Sets each slot's `middle`, and returns the part's bottom. */
function arrange(part, top) {
  const columns = [...Map.groupBy(part, ({ column }) => column)].sort(([a], [b]) => a - b).map(([, slots]) => slots);
  for (let sweep = 0; sweep < SWEEPS; sweep += 1) {
    for (const column of columns) settle(column, "left");
    for (const column of columns.toReversed()) settle(column, "right");
  }
  for (const column of columns.slice(1)) settle(column, "left");
  const shift = top - part.reduce((least, slot) => Math.min(least, slot.middle - slot.height / 2), Infinity);
  for (const slot of part) slot.middle = Math.round(slot.middle + shift);
  return part.reduce((most, slot) => Math.max(most, slot.middle + slot.height / 2), top);
}

/**
 * Moves each slot level with its neighbours on one side. Slots that would then overlap form a run, which sits where
 * its members want it on average.
 * @param {Slot[]} column
 * @param {"left" | "right"} side
 */
function settle(column, side) {
  for (const slot of column) {
    if (slot[side].length) slot.middle = slot[side].reduce((sum, { middle }) => sum + middle, 0) / slot[side].length;
  }
  column.sort((a, b) => a.middle - b.middle);

  /** @type {{count: number, top: number, height: number}[]} */
  const runs = [];
  for (const slot of column) {
    let run = { count: 1, top: slot.middle - slot.height / 2, height: slot.height + GAP };
    for (let above = runs.at(-1); above && above.top + above.height > run.top; above = runs.at(-1)) {
      runs.pop();
      const count = above.count + run.count;
      const top = (above.top * above.count + (run.top - above.height) * run.count) / count;
      run = { count, top, height: above.height + run.height };
    }
    runs.push(run);
  }

  let placed = 0;
  for (const run of runs) {
    let top = run.top;
    for (const slot of column.slice(placed, placed + run.count)) {
      slot.middle = top + slot.height / 2;
      top += slot.height + GAP;
    }
    placed += run.count;
  }
}
