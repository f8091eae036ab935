// One resource: its error, drift, machines and properties.

/** @import { Instance, Resource, ResourceStatus } from "../api/types.js" */
/** @import { Context } from "../lib/context.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Column } from "../ui/table.js" */
import { h, patch } from "../lib/dom.js";
import { capitalised, cloudOf } from "../lib/format.js";
import { statesOfResource } from "../lib/health.js";
import { actionButton, switcher } from "../ui/controls.js";
import { live } from "../ui/live.js";
import { errorNotice, failureNotice, loading, notice } from "../ui/notices.js";
import { breakable, card, facts, link, muted, pageHeader } from "../ui/page.js";
import { capacityOf, stateBadge } from "../ui/status.js";
import { longList, table } from "../ui/table.js";
import { leaves, properties, value } from "../ui/values.js";

/** @type {Column<ResourceStatus["drift"][number]>[]} */
const DRIFT_COLUMNS = [
  { title: "Property", cell: ({ path }) => value(path) },
  { title: "Desired", cell: ({ desired }) => value(desired) },
  { title: "In the cloud", cell: ({ actual }) => value(actual) },
];

/** @type {Column<Instance>[]} */
const INSTANCE_COLUMNS = [
  { title: "Name", cell: ({ id, name }) => h("span", { title: id }, name || id), class: "name" },
  { title: "State", cell: ({ state }) => capitalised(state) },
  { title: "Node type", cell: ({ nodeType }) => nodeType, class: "minor" },
  { title: "Size", cell: ({ size }) => size, class: "minor" },
  { title: "Zone", cell: ({ zone }) => zone, class: "minor" },
  {
    title: "Pricing",
    cell: ({ spot }) => (spot === undefined ? undefined : spot ? "Spot" : "On demand"),
    class: "minor",
  },
];

/** @type {(context: Context, stack: string, name: string) => HTMLElement[]} */
export function resourcePage(context, stack, name) {
  const { api, to } = context;
  /** @type {Resource} */
  let resource;
  const badges = h("span", { class: "row" });
  const summary = h("span");
  const overview = h("div", { class: "flow" });
  const machines = instancesCard(() => api.instances(stack, name));
  const view = switcher("Properties to show", ["As written", "Applied", "Outputs"], drawProperties);
  const values = h("div");

  function drawProperties() {
    const { inputs, outputs } = resource.status;
    if (view.value() === "As written") patch(values, properties(resource.properties, "It sets no properties."));
    else patch(values, properties(view.value() === "Applied" ? inputs : outputs, "Nothing has been applied yet."));
  }

  /** @param {Resource} loaded */
  function show(loaded) {
    resource = loaded;
    const { error, drift } = resource.status;
    patch(badges, statesOfResource(resource).map(stateBadge));
    patch(summary, breakable(resource.type));
    patch(overview, error && failureNotice(error), driftCard(drift), card("Details", details(context, resource)));
    machines.follow(resource.status);
    drawProperties();
  }

  const source = {
    load: () => api.resource(stack, name),
    show,
    isBusy: () => api.isAtWork(stack),
    elsewhere: [badges],
    stack,
  };
  return [
    pageHeader({
      title: name,
      trail: [
        ["Stacks", to("stacks")],
        [stack, to("stacks", stack)],
      ],
      badges,
      summary,
    }),
    live(context, source, overview, machines.node, card("Properties", values, view.node)),
  ];
}

/** @type {(context: Context, resource: Resource) => HTMLElement} */
function details({ to }, resource) {
  const { stack, type, options } = resource;
  const { cloudId, dependencies } = resource.status;
  const capacity = capacityOf(resource);
  const links = dependencies.map((name) => link(to("stacks", stack, "resources", name), name));
  /** @type {[string, Child][]} */
  const pairs = [
    ["Cloud", cloudOf(type)],
    ["Cloud ID", cloudId ? value(cloudId) : muted("None yet")],
    ["Depends on", links.length ? h("span", { class: "row" }, links) : muted("Nothing")],
  ];
  if (capacity) pairs.push(["Capacity", capacity]);
  for (const [path, option] of leaves(options)) pairs.push([`Option ${path}`, value(option)]);
  return facts(pairs);
}

/** @type {(drift: ResourceStatus["drift"]) => Child} */
function driftCard(drift) {
  if (drift.some(({ path }) => path === "")) {
    return notice("warn", "It is gone from the cloud", "Applying the stack's document again creates it anew.");
  }
  return (
    drift.length > 0 && card("Drift", table(DRIFT_COLUMNS, drift), muted("Applying the document again undoes it."))
  );
}

/**
 * Listing machines spends the cloud's quota, so it is done only when the capacity has changed, or on request.
 * @param {() => Promise<Instance[]>} load
 * @returns {{node: HTMLElement, follow: (status: ResourceStatus) => void}}
 */
function instancesCard(load) {
  const progress = h("div", {}, loading("Asking the cloud…"));
  const list = longList((/** @type {Instance[]} */ rows) => {
    const columns = INSTANCE_COLUMNS.filter(({ cell }) => rows.some((row) => cell(row) !== undefined));
    return rows.length ? table(columns, rows) : h("p", { class: "muted padded" }, "The cloud lists no machines.");
  });
  async function reload() {
    try {
      list.show(await load());
      patch(progress);
    } catch (error) {
      patch(progress, h("div", { class: "padded" }, errorNotice("The machines could not be listed", error)));
    }
  }
  const node = card("Instances", [progress, list.node], actionButton("Reload", reload));
  let listedAt = "";
  return {
    node,
    follow({ capacity, cloudId }) {
      node.hidden = !capacity;
      const now = JSON.stringify([capacity, cloudId]);
      if (capacity && now !== listedAt) void reload();
      listedAt = now;
    },
  };
}
