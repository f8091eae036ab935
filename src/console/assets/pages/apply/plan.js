// A plan to read, and the consent that it needs before it can be applied.

/** @import { Change, Diff, Plan, Rename } from "../../api/types.js" */
import { h } from "../../lib/dom.js";
import { number, plural, shortType } from "../../lib/format.js";
import { actionButton } from "../../ui/controls.js";
import { empty, warningNotice } from "../../ui/notices.js";
import { card, facts, muted } from "../../ui/page.js";
import { actionTag } from "../../ui/status.js";
import { leaves, value } from "../../ui/values.js";

/** In a longer plan every change starts folded. */
const MOST_UNFOLDED = 20;

/** @type {(plan: Plan, apply: (allowDestroy: string[]) => Promise<void>) => HTMLElement[]} */
export function planView({ changes, renames, warnings }, apply) {
  const destructive = changes.filter((change) => change.destructive);
  const ordered = [...destructive, ...changes.filter((change) => !change.destructive)];
  const counts = [...Map.groupBy(ordered, ({ action }) => action)].map(
    ([action, all]) => `${number(all.length)} to ${action}`,
  );
  if (renames.length) counts.push(`${number(renames.length)} to rename`);
  const unfolds = (/** @type {Change} */ { action }) =>
    changes.length <= MOST_UNFOLDED && (action !== "create" || changes.length <= 3);
  const list = counts.length
    ? h(
        "div",
        { class: "changes" },
        ordered.map((change) => changeView(change, unfolds(change))),
        renames.map(renameView),
      )
    : empty(
        "No changes",
        "No resource would change. Applying still stores the document, with its outputs and options.",
      );

  const button = actionButton(
    "Apply",
    () => apply(destructive.map(({ resource }) => resource)),
    destructive.length ? "danger" : "primary",
  );
  const footer = h("footer", {}, muted("Applies this plan, or nothing if the stack has changed since."), button);
  const consent = destructive.length > 0 && consentForm(destructive, (isGiven) => (button.disabled = !isGiven));
  return [...warnings.map(warningNotice), card("Plan", [list, consent, footer], muted(counts.join(" · ")))];
}

/** @type {(rename: Rename) => HTMLElement} */
const renameView = ({ from, to }) =>
  h("div", { class: "change" }, h("span", { class: "tag idle" }, "Rename"), h("strong", {}, to), muted("was ", from));

/** @type {(change: Change, isOpen: boolean) => HTMLElement} Its rows are built when it is first unfolded. */
function changeView({ resource, type, action, diff }, isOpen) {
  const heading = [
    actionTag(action),
    h("strong", {}, resource),
    h("span", { class: "muted", title: type }, shortType(type)),
  ];
  if (!diff.length) return h("div", { class: "change" }, heading);
  const node = h("details", { open: isOpen }, h("summary", { class: "change" }, heading));
  /** @type {() => [string, HTMLElement][]} */
  const rows = () =>
    action === "create"
      ? diff.flatMap(({ path, after }) => leaves(after, path)).map(([path, leaf]) => [path, value(leaf)])
      : diff.map((one) => [one.path, difference(one)]);
  node.addEventListener("toggle", () => node.append(h("div", { class: "properties" }, facts(rows()))), { once: true });
  return node;
}

/** @type {(diff: Diff) => HTMLElement} */
const difference = ({ before, after, forcesReplacement }) =>
  h(
    "span",
    { class: "row tight" },
    h("del", {}, value(before)),
    muted("→"),
    h("ins", {}, value(after)),
    forcesReplacement && h("span", { class: "tag bad" }, "Forces replacement"),
  );

/** @type {(change: Change) => string} */
function loss({ action }) {
  if (action === "delete") return "Delete ";
  return action === "replace" ? "Destroy and recreate " : "Drop data from ";
}

/** @type {(changes: Change[], report: (isGiven: boolean) => void) => HTMLElement} */
function consentForm(changes, report) {
  const boxes = changes.map(() => h("input", { type: "checkbox" }));
  const all = h("input", { type: "checkbox" });
  /** @param {Event} event */
  function onchange({ target }) {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    all.checked = boxes.every((box) => box.checked);
    report(all.checked);
  }
  report(false);
  return h(
    "div",
    { class: "consent bad", role: "group", "aria-label": "Consent", onchange },
    h(
      "strong",
      {},
      `${plural(changes.length, "change")} cannot be undone. Allow ${changes.length > 1 ? "each" : "it"} to go on.`,
    ),
    h(
      "div",
      {},
      changes.map((change, index) =>
        h("label", {}, boxes[index], h("span", {}, loss(change), h("code", {}, change.resource))),
      ),
    ),
    changes.length > 3 && h("label", {}, all, `Allow all ${number(changes.length)}`),
  );
}
