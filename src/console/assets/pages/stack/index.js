// One stack: its standing, the work under way, and a tab for each of its parts.

/** @import { Operation, Stack } from "../../api/types.js" */
/** @import { Context } from "../../lib/context.js" */
import { h, patch } from "../../lib/dom.js";
import { capitalised } from "../../lib/format.js";
import { statesOfStack } from "../../lib/health.js";
import { actionButton } from "../../ui/controls.js";
import { live } from "../../ui/live.js";
import { empty, errorNotice, notice, prose } from "../../ui/notices.js";
import { labelTags, link, pageHeader, tabs } from "../../ui/page.js";
import { mark, progressMeter, stateBadge } from "../../ui/status.js";
import { properties } from "../../ui/values.js";
import { operationsTable, titleOf } from "../operations.js";
import { resourcesTab } from "./resources.js";
import { revisionDocument, revisionsTable } from "./revisions.js";

const TABS = ["resources", "outputs", "revisions", "operations"];
const RECENT_OPERATIONS = 5;

/** @type {(context: Context, name: string, part?: string, item?: string) => HTMLElement[]} */
export function stackPage(context, name, part, item) {
  const { api, mayChange, to } = context;
  const tab = TABS.find((tab) => tab === part) ?? "resources";
  const badges = h("span", { class: "row" });
  const summary = h("span", { class: "row tight" }, "\u00a0");
  const refusal = h("div");
  const activity = h("div", { class: "flow" });
  const outputs = h("div", { class: "card" });
  const refresh = actionButton("Refresh", () =>
    api.refresh(name).then(
      () => patch(refusal),
      (error) => patch(refusal, errorNotice("The refresh did not start", error)),
    ),
  );
  refresh.title = "Read the cloud now, and report drift";

  /** @param {[Stack, Operation[]]} loaded */
  function show([stack, operations]) {
    patch(badges, statesOfStack(stack).map(stateBadge));
    const source = stack.managedBySource ? " · From Terraform files" : "";
    patch(
      summary,
      h("span", {}, `Revision ${stack.revision} · Drift policy: ${stack.driftPolicy}${source}`),
      labelTags(stack.labels),
    );
    patch(activity, activityOf(context, stack, operations));
    const none = empty("No outputs", "Values that the document lists under `outputs` appear here.");
    patch(outputs, Object.keys(stack.outputs).length ? properties(stack.outputs, "") : none);
  }

  /** @returns {HTMLElement} */
  function content() {
    if (tab === "resources") return resourcesTab(context, name);
    if (tab === "operations") return operationsTable(context, name);
    if (tab === "revisions") return item ? revisionDocument(context, name, item) : revisionsTable(context, name);
    return outputs;
  }

  const load = () => Promise.all([api.stack(name), api.operations({ stack: name }, RECENT_OPERATIONS)]);
  /** @type {(loaded: [Stack, Operation[]]) => boolean} */
  const isBusy = ([stack, operations]) =>
    stack.state === "changing" || operations.some(({ finishedAt }) => !finishedAt);
  const change = h("a", { class: "button primary", href: to("apply", name) }, "Change");
  const parts = tabs(
    "Parts of the stack",
    TABS.map((one) => ({ label: capitalised(one), href: to("stacks", name, one), isCurrent: one === tab })),
  );
  const elsewhere = [badges, summary, refresh, change, parts];
  const actions = mayChange && [refresh, change];
  return [
    pageHeader({ title: name, trail: [["Stacks", to("stacks")]], badges, summary, actions }),
    refusal,
    parts,
    live(context, { load, show, isBusy, elsewhere, stack: name }, activity, content()),
  ];
}

/** @type {(context: Context, stack: Stack, recent: Operation[]) => HTMLElement[]} What runs, or else what went wrong. */
function activityOf({ to }, stack, recent) {
  /** @type {(operation: Operation) => HTMLElement} */
  const linkTo = (operation) => link(to("operations", operation.id), titleOf(operation));
  const failed = stack.state === "failed" && recent.find(({ error }) => error);
  return [
    ...recent
      .filter(({ finishedAt }) => !finishedAt)
      .map((operation) =>
        h("div", { class: "notice busy activity" }, mark("busy"), linkTo(operation), progressMeter(operation)),
      ),
    ...(failed ? [notice("bad", [linkTo(failed), " failed"], prose(failed.error?.message ?? ""))] : []),
  ];
}
