// A stack's resources, as a graph or as a table.

/** @import { Resource } from "../../api/types.js" */
/** @import { Context } from "../../lib/context.js" */
/** @import { Column } from "../../ui/table.js" */
import { withRelatives } from "../../graph/model.js";
import { graphView } from "../../graph/view.js";
import { h, patch } from "../../lib/dom.js";
import { byName, cloudOf, number, plural, shortType } from "../../lib/format.js";
import { healthOf, tally } from "../../lib/health.js";
import { searchBox, switcher } from "../../ui/controls.js";
import { live } from "../../ui/live.js";
import { empty } from "../../ui/notices.js";
import { link, muted } from "../../ui/page.js";
import { capacityOf, stateLabel } from "../../ui/status.js";
import { longList, table } from "../../ui/table.js";

/** How the last stack was being looked at, so that coming back from a resource finds it so. */
let remembered = { address: "", view: matchMedia("(width < 36rem)").matches ? "Table" : "Graph", search: "" };

/** @type {(context: Context, stack: string) => HTMLElement} */
export function resourcesTab(context, stack) {
  const { api, to } = context;
  /** @type {(name: string) => string} */
  const addressOf = (name) => to("stacks", stack, "resources", name);
  /** @type {Column<Resource>[]} */
  const columns = [
    { title: "Name", cell: ({ name }) => link(addressOf(name), name), class: "name" },
    { title: "State", cell: (resource) => stateLabel(healthOf(resource)) },
    { title: "Type", cell: ({ type }) => muted(shortType(type)), class: "minor" },
    { title: "Cloud", cell: ({ type }) => muted(cloudOf(type)), class: "minor" },
    { title: "Capacity", cell: capacityOf, class: "minor" },
  ];

  /** @type {Resource[]} */
  let resources = [];
  const search = searchBox("Find resources", draw);
  const view = switcher("View", ["Graph", "Table"], draw);
  const legend = h("div", { class: "row legend" });
  const nothing = h("div");
  const list = longList((/** @type {Resource[]} */ rows) => rows.length > 0 && table(columns, rows));
  const graph = graphView({ addressOf, openGroup });
  if (remembered.address === to("stacks", stack)) search.node.value = remembered.search;
  view.choose(remembered.view);

  /** @param {string} type */
  function openGroup(type) {
    search.node.value = type;
    view.choose("Table");
    draw();
    search.node.focus();
  }

  function draw() {
    remembered = { address: to("stacks", stack), view: view.value(), search: search.node.value };
    const found = resources.filter((resource) => search.matches(resource.name, resource.type, healthOf(resource)));
    const total = plural(resources.length, "resource");
    const states = tally(found.map(healthOf)).map(([state, count]) => stateLabel(state, `${number(count)} ${state}`));
    patch(legend, muted(found.length < resources.length ? `${number(found.length)} of ${total}` : total), states);
    const why = resources.length
      ? "None matches. Search by name, type or state."
      : "The stack's document declares none.";
    patch(nothing, !found.length && empty("No resources", why));

    const isGraph = view.value() === "Graph";
    list.show(isGraph ? [] : found);
    graph.show(isGraph ? withRelatives(found, resources) : [], new Set(found));
  }

  /** @param {Resource[]} loaded */
  function show(loaded) {
    resources = loaded.sort((a, b) => byName(a.name, b.name));
    draw();
  }

  const tools = h("header", {}, legend, h("div", { class: "row" }, search.node, view.node));
  const source = { load: () => api.resources(stack), show, isBusy: () => api.isAtWork(stack), stack };
  return live(context, source, h("div", { class: "card" }, tools, nothing, graph.node, list.node));
}
