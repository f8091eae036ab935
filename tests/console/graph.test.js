// The graph's model and layout, which need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { layOut } from "../../src/console/assets/graph/layout.js";
import { boxesOf, withRelatives } from "../../src/console/assets/graph/model.js";

// Node.js 20 lacks it; browsers have it.
Map.groupBy ??= (items, keyOf) =>
  items.reduce((groups, item) => groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]), new Map());

const resource = (name, dependencies = [], type = "a") => ({ name, type, status: { dependencies } });

test("in any graph each resource is drawn once, no boxes overlap, and lines run left to right", () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  for (let size = 1; size < 120; size += 1) {
    const resources = Array.from({ length: size }, (_, index) =>
      resource(
        `r${index}`,
        Array.from({ length: index && below(4) }, () => `r${below(index)}`),
        `t${below(5)}`,
      ),
    );
    const { slots, lines, height } = layOut(boxesOf(resources), (box) => 40 + 10 * box.members.length);
    const drawn = slots.flatMap(({ box }) => box.members);
    assert.deepEqual([drawn.length, new Set(drawn).size], [size, size]);
    for (const a of slots) {
      assert.ok(a.middle - a.height / 2 >= -1 && a.middle + a.height / 2 <= height);
      for (const b of slots.filter((b) => b !== a && b.column === a.column)) {
        assert.ok(Math.abs(a.middle - b.middle) >= (a.height + b.height) / 2);
      }
    }
    for (const { name, status } of resources) {
      const holds = (box, name) => box.members.some((member) => member.name === name);
      for (const needed of status.dependencies) {
        assert.ok(lines.some(({ from, to }) => holds(from, needed) && holds(to, name) && from.column < to.column));
      }
    }
  }
});

test("a cycle, or a dependency that is not listed, still draws every resource", () => {
  const boxes = boxesOf([resource("a", ["b"]), resource("b", ["a"]), resource("c", ["gone"])]);
  assert.equal(layOut(boxes, () => 10).slots.length, 3);
});

test("a search keeps what the match needs and what needs it, and not its siblings", () => {
  const all = [
    resource("root"),
    resource("match", ["root"]),
    resource("sibling", ["root"]),
    resource("leaf", ["match"]),
  ];
  assert.deepEqual(withRelatives([all[1]], all), [all[0], all[1], all[3]]);
});
