// Draws the dependency graph. Boxes are ordinary links in a scrolling area, so text keeps its size, and the keyboard
// and the browser's own search work as anywhere else.

/** @import { Resource } from "../api/types.js" */
/** @import { Line } from "./layout.js" */
/** @import { Box } from "./model.js" */
import { declaredRange, rangeText } from "../lib/capacity.js";
import { h, patch, svg } from "../lib/dom.js";
import { cloudOf, number, plural, shortType } from "../lib/format.js";
import { byUrgency, healthOf, tally, toneOf } from "../lib/health.js";
import { mark, stateLabel } from "../ui/status.js";
import { layOut } from "./layout.js";
import { boxesOf } from "./model.js";

// In pixels. graph.css fills the boxes to match.
const BOX_WIDTH = 198;
const BOX_HEIGHT = 56;
const COLUMN_WIDTH = BOX_WIDTH + 40;
const GROUP_FRAME_HEIGHT = 66;
const CELL = 12;
const CELLS_IN_ROW = 14;
const MOST_CELLS = 20 * CELLS_IN_ROW;

/** @typedef {{addressOf: (name: string) => string, openGroup: (type: string) => void}} Targets */

/** @type {(box: Box) => number} */
const heightOf = ({ members: { length } }) =>
  length === 1 ? BOX_HEIGHT : GROUP_FRAME_HEIGHT + CELL * Math.ceil(Math.min(length, MOST_CELLS) / CELLS_IN_ROW);

/**
 * @param {Targets} targets
 * @returns {{node: HTMLElement, show: (resources: Resource[], found: Set<Resource>) => void}} What is not in `found`
 *   is there for context, and drawn faintly.
 */
export function graphView(targets) {
  const node = h("div", { class: "graph", role: "group", "aria-label": "Dependency graph" });
  /** @type {string | undefined} The box under the pointer or the keyboard, whose lines stand out. */
  let traced;
  function trace() {
    for (const line of node.querySelectorAll(/** @type {"path"} */ (".lines path"))) {
      line.classList.toggle("traced", line.dataset.from === traced || line.dataset.to === traced);
    }
  }
  for (const type of ["pointerover", "focusin"]) {
    node.addEventListener(type, ({ target }) => {
      const name =
        target instanceof Element ? (target.closest(".box")?.getAttribute("data-name") ?? undefined) : undefined;
      if (name === traced) return;
      traced = name;
      trace();
    });
  }

  /** @type {(resources: Resource[], found: Set<Resource>) => void} */
  function show(resources, found) {
    const { slots, lines, height } = layOut(boxesOf(resources), heightOf);
    const width = slots.reduce((most, { column }) => Math.max(most, column), 0) * COLUMN_WIDTH + BOX_WIDTH;
    const boxes = slots
      .sort((a, b) => a.column - b.column || a.middle - b.middle)
      .map(({ box, column, middle, height }) => {
        if (!box) return null;
        const style = `left: ${column * COLUMN_WIDTH}px; top: ${middle - height / 2}px; width: ${BOX_WIDTH}px; height: ${height}px`;
        const isFound = box.members.some((member) => found.has(member));
        const content = box.members.length === 1 ? single(box.members[0], targets) : group(box, targets);
        return h("div", { class: isFound ? "box" : "box faint", style, "data-name": box.members[0].name }, content);
      });
    const drawing = svg("svg", { class: "lines", width, height, "aria-hidden": "true" }, lines.map(path));
    patch(node, resources.length > 0 && h("div", { style: `width: ${width}px; height: ${height}px` }, drawing, boxes));
    trace();
  }
  return { node, show };
}

/** @type {(line: Line) => SVGElement} */
function path({ from, to, slots }) {
  const strokes = slots.map(({ column, middle }, index) => {
    const left = column * COLUMN_WIDTH;
    const previous = slots[index - 1];
    if (!previous) return `M${left + BOX_WIDTH} ${middle}`;
    const bend = left - (COLUMN_WIDTH - BOX_WIDTH + 6) / 2;
    const onward = index < slots.length - 1 ? `h${BOX_WIDTH + 6}` : "h5m-4 -3.5l4 3.5l-4 3.5";
    return `C${bend} ${previous.middle} ${bend} ${middle} ${left - 6} ${middle}${onward}`;
  });
  return svg("path", { d: strokes.join(""), "data-from": from.members[0].name, "data-to": to.members[0].name });
}

/** @type {(resource: Resource, targets: Targets) => HTMLElement} */
function single(resource, { addressOf }) {
  const { name, type, status } = resource;
  const health = healthOf(resource);
  const needs = status.dependencies.length ? `\nDepends on ${status.dependencies.join(", ")}` : "";
  return h(
    "a",
    {
      class: `single ${toneOf(health)}`,
      href: addressOf(name),
      title: `${name}: ${health}\n${type}${needs}`,
      "aria-label": `${name}, ${health}`,
    },
    mark(toneOf(health)),
    h("strong", {}, name),
    h("span", { class: "note" }, health === "ready" ? size(resource) : health),
    h("span", { class: "kind" }, `${cloudOf(type).replace(/ Cloud$/, "")} · ${shortType(type)}`),
  );
}

/** @type {(resource: Resource) => string | undefined} */
function size(resource) {
  const { capacity } = resource.status;
  if (capacity) return `${number(capacity.actual)}/${number(capacity.desired)}`;
  const range = declaredRange(resource);
  return range && rangeText(range);
}

/** @type {(box: Box, targets: Targets) => HTMLElement} A cell for each member, those that need attention first. */
function group({ members }, { addressOf, openGroup }) {
  const { type } = members[0];
  const states = members.map((member) => ({ name: member.name, health: healthOf(member) }));
  const counts = tally(states.map(({ health }) => health));
  const cells = states
    .sort((a, b) => byUrgency(a.health, b.health))
    .slice(0, MOST_CELLS)
    // The keyboard reaches them through the table, which the heading opens.
    .map(({ name, health }) =>
      h("a", { class: toneOf(health), href: addressOf(name), title: `${name}: ${health}`, tabindex: -1 }),
    );
  return h(
    "div",
    { class: "group" },
    h(
      "button",
      { title: `List these ${plural(members.length, "resource")}\n${type}`, onclick: () => openGroup(type) },
      h("strong", {}, shortType(type)),
      h("span", { class: "note" }, `× ${number(members.length)}`),
    ),
    h(
      "div",
      { class: "counts" },
      counts.map(([state, count]) =>
        stateLabel(state, counts.length > 1 ? number(count) : `${number(count)} ${state}`),
      ),
    ),
    h("div", { class: "cells", "aria-hidden": "true" }, cells),
  );
}
