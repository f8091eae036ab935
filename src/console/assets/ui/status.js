// States, actions, progress and capacity at a glance. None relies on colour alone.

/** @import { Action, Capacity, Operation, Resource } from "../api/types.js" */
/** @import { Tone } from "../lib/health.js" */
import { declaredRange, rangeText } from "../lib/capacity.js";
import { h, svg } from "../lib/dom.js";
import { capitalised, number } from "../lib/format.js";
import { toneOf } from "../lib/health.js";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";
/** @type {Record<Tone, string>} */
const MARKS = {
  good: `${CIRCLE}M5.4 8.2l1.8 1.8 3.4-3.7`,
  bad: `${CIRCLE}M6 6l4 4m0-4-4 4`,
  warn: "M8 2.2 14.4 13.4H1.6zM8 6.6v2.8m0 1.9v.1",
  busy: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  idle: CIRCLE,
};
/** @type {Record<Action, {label: string, tone: Tone}>} */
const ACTIONS = {
  create: { label: "Create", tone: "good" },
  import: { label: "Import", tone: "busy" },
  update: { label: "Update", tone: "warn" },
  replace: { label: "Replace", tone: "bad" },
  delete: { label: "Delete", tone: "bad" },
  none: { label: "Check", tone: "idle" },
};

/** @type {(tone: Tone) => SVGElement} */
export const mark = (tone) =>
  svg("svg", { class: `mark ${tone}`, viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: MARKS[tone] }));

/** @type {(state: string, label?: string) => HTMLElement} */
export const stateLabel = (state, label = capitalised(state)) =>
  h("span", { class: "state" }, mark(toneOf(state)), label);

/** @type {(state: string) => HTMLElement} */
export const stateBadge = (state) =>
  h("span", { class: `badge ${toneOf(state)}` }, mark(toneOf(state)), capitalised(state));

/** @type {(action: Action) => HTMLElement} */
export const actionTag = (action) => h("span", { class: `tag ${ACTIONS[action].tone}` }, ACTIONS[action].label);

/** @type {(parts: [Tone, number][], total: number) => HTMLElement} */
export const bar = (parts, total) =>
  h(
    "span",
    { class: "bar", "aria-hidden": "true" },
    parts.map(([tone, count]) => h("span", { class: tone, style: `width: ${total ? (100 * count) / total : 0}%` })),
  );

/** @type {(capacity: Capacity) => HTMLElement} */
function capacityMeter({ desired, actual }) {
  const filled = bar([[actual < desired ? "warn" : "good", actual]], Math.max(desired, actual));
  return h("span", { class: "meter" }, filled, `${number(actual)} of ${number(desired)}`);
}

/** @type {(resource: Resource) => HTMLElement | undefined} What was delivered, or else what was declared. */
export function capacityOf(resource) {
  if (resource.status.capacity) return capacityMeter(resource.status.capacity);
  const range = declaredRange(resource);
  return range && h("span", { class: "muted" }, `${rangeText(range)} declared, no count reported`);
}

/** @type {(operation: Operation) => HTMLElement} */
export function progressMeter({ counts }) {
  /** @type {[Tone, number][]} */
  const parts = [
    ["good", counts.succeeded],
    ["bad", counts.failed],
    ["warn", counts.skipped],
    ["idle", counts.cancelled + counts.superseded],
    ["busy", counts.running],
  ];
  return h(
    "span",
    { class: "meter" },
    bar(parts, counts.total),
    `${number(counts.succeeded)} of ${number(counts.total)}`,
  );
}
