// One operation, as a timeline of its steps.

/** @import { Operation, Step } from "../api/types.js" */
/** @import { Context } from "../lib/context.js" */
import { h, patch } from "../lib/dom.js";
import { byName, elapsed } from "../lib/format.js";
import { toneOf } from "../lib/health.js";
import { actionButton, confirmed, searchBox } from "../ui/controls.js";
import { live } from "../ui/live.js";
import { empty, errorNotice, failureNotice, prose, warningNotice } from "../ui/notices.js";
import { link, muted, pageHeader, retitle, tile, when } from "../ui/page.js";
import { actionTag, progressMeter, stateBadge, stateLabel } from "../ui/status.js";
import { longList } from "../ui/table.js";
import { titleOf } from "./operations.js";

const CANCEL = {
  title: "Cancel this operation?",
  text: "No new step will start. What a cloud is already doing is seen through and recorded, and nothing is undone.",
  yes: "Cancel operation",
  no: "Keep running",
};

/** @type {(a: Step, b: Step) => number} Those that have not started come last, and stay in dependency order. */
function byStart(a, b) {
  if (!a.startedAt || !b.startedAt) return Number(!a.startedAt) - Number(!b.startedAt);
  return Date.parse(a.startedAt) - Date.parse(b.startedAt) || byName(a.resource, b.resource);
}

/** @type {(step: Step) => number} Failed steps come first and running ones next, so a long list never hides them. */
const urgency = ({ state }) => ["running", "failed"].indexOf(state);

/** @type {(context: Context, id: string) => HTMLElement[]} */
export function operationPage(context, id) {
  const { api, mayChange, to } = context;
  /** @type {Operation} */
  let operation;
  const badges = h("span", { class: "row" });
  const summary = h("span");
  const refusal = h("div");
  const overview = h("div", { class: "flow" });
  const search = searchBox("Filter steps", drawSteps);
  const steps = longList((/** @type {Step[]} */ rows) =>
    rows.length
      ? h(
          "ol",
          { class: "timeline" },
          rows.map((step) => stepRow(context, operation, step)),
        )
      : empty(
          "No steps",
          operation.counts.total ? "None matches. Search by resource, action or state." : "There was nothing to do.",
        ),
  );
  const cancel = actionButton("Cancel", async () => {
    if (!(await confirmed(CANCEL))) return;
    await api.cancel(id).then(
      () => patch(refusal),
      (error) => patch(refusal, errorNotice("It was not cancelled", error)),
    );
  });
  cancel.hidden = true;
  const header = pageHeader({
    title: "Operation",
    trail: [["Operations", to("operations")]],
    badges,
    summary,
    actions: cancel,
  });

  function drawSteps() {
    steps.show((operation.steps ?? []).filter((step) => search.matches(step.resource, step.action, step.state)));
  }

  /** @param {Operation} loaded */
  function show(loaded) {
    operation = loaded;
    operation.steps?.sort((a, b) => urgency(b) - urgency(a) || byStart(a, b));
    cancel.hidden = !mayChange || Boolean(operation.finishedAt);
    patch(badges, stateBadge(operation.state));
    retitle(header, `${titleOf(operation)} of ${operation.stack}`);
    patch(summary, link(to("stacks", operation.stack), operation.stack), " · ", operation.id);
    patch(
      overview,
      h(
        "div",
        { class: "tiles plain" },
        tile("Steps done", progressMeter(operation)),
        tile(operation.finishedAt ? "Took" : "Running for", elapsed(operation.createdAt, operation.finishedAt)),
        tile("Started", when(operation.createdAt)),
        tile("By", operation.actor),
      ),
      operation.error && failureNotice(operation.error),
      operation.warnings.map(warningNotice),
    );
    drawSteps();
  }

  const timeline = h("div", { class: "card" }, h("header", {}, h("h2", {}, "Timeline"), search.node), steps.node);
  return [
    header,
    refusal,
    live(context, { load: () => api.operation(id), show, isBusy: ({ finishedAt }) => !finishedAt }, overview, timeline),
  ];
}

/** @type {(context: Context, operation: Operation, step: Step) => HTMLElement} */
function stepRow({ to }, operation, step) {
  const { resource, action, state, error, startedAt, finishedAt } = step;
  const isGone = action === "delete" && state === "succeeded";
  return h(
    "li",
    {},
    stateLabel(state),
    h(
      "span",
      { class: "name" },
      isGone ? resource : link(to("stacks", operation.stack, "resources", resource), resource),
    ),
    actionTag(action),
    h("span", { class: "track minor", "aria-hidden": "true" }, span(operation, step)),
    muted(startedAt && elapsed(startedAt, finishedAt)),
    error &&
      h(
        "p",
        { class: state === "failed" ? "bad" : "warn" },
        state === "running" && "Retrying after ",
        h("strong", {}, error.code),
        ": ",
        prose(error.message),
      ),
  );
}

/** @type {(operation: Operation, step: Step) => HTMLElement | null} When the step ran, within the operation's time. */
function span(operation, { state, startedAt, finishedAt }) {
  if (!startedAt) return null;
  /** @type {(timestamp: string | null | undefined) => number} */
  const sinceStart = (timestamp) => (timestamp ? Date.parse(timestamp) : Date.now()) - Date.parse(operation.createdAt);
  /** @type {(timestamp: string | undefined) => number} */
  const percent = (timestamp) =>
    Math.min(100, (100 * sinceStart(timestamp)) / Math.max(1, sinceStart(operation.finishedAt)));
  const left = percent(startedAt);
  return h("span", { class: toneOf(state), style: `left: ${left}%; width: ${percent(finishedAt) - left}%` });
}
