// A project's stacks, with their health.

/** @import { Stack } from "../api/types.js" */
/** @import { Context } from "../lib/context.js" */
/** @import { Column } from "../ui/table.js" */
import { h, patch } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { statesOfStack } from "../lib/health.js";
import { searchBox } from "../ui/controls.js";
import { live } from "../ui/live.js";
import { empty } from "../ui/notices.js";
import { labelTags, link, muted, pageHeader, tile, when } from "../ui/page.js";
import { stateLabel } from "../ui/status.js";
import { longList, table } from "../ui/table.js";

/** @type {(context: Context) => HTMLElement[]} */
export function stacksPage(context) {
  const { api, mayChange, to } = context;
  /** @type {Column<Stack>[]} */
  const columns = [
    { title: "Name", cell: ({ name }) => link(to("stacks", name), name), class: "name" },
    {
      title: "Health",
      cell: (stack) =>
        h(
          "span",
          { class: "row" },
          statesOfStack(stack).map((state) => stateLabel(state)),
        ),
    },
    { title: "Labels", cell: ({ labels }) => h("span", { class: "row tight" }, labelTags(labels)), class: "minor" },
    { title: "Source", cell: (stack) => muted(stack.managedBySource ? "Terraform" : "Document"), class: "minor" },
    { title: "Resources", cell: ({ resourceCount }) => number(resourceCount), class: "number" },
    { title: "Revision", cell: ({ revision }) => revision, class: "number minor" },
    { title: "Created", cell: ({ createdAt }) => muted(when(createdAt)), class: "number minor" },
  ];
  const newStack = () => mayChange && h("a", { class: "button primary", href: to("apply") }, "New stack");
  const howToAdd = mayChange ? "Paste one here, or send it with `fleetplane apply`." : "An operator can add one.";
  const none = () =>
    stacks.length
      ? empty("No stack matches", "Search by name, health or label.")
      : empty("No stacks yet", `A stack is a document of cloud resources. ${howToAdd}`, newStack());

  /** @type {Stack[]} */
  let stacks = [];
  const totals = h("div", { class: "tiles" });
  const search = searchBox("Filter stacks", draw);
  const tools = h("header", {}, search.node);
  const list = longList((/** @type {Stack[]} */ rows) => (rows.length ? table(columns, rows) : none()));

  function draw() {
    const states = stacks.flatMap(statesOfStack);
    /** @param {string} state */
    const total = (state) => tile(stateLabel(state), number(states.filter((other) => other === state).length));
    totals.hidden = tools.hidden = !stacks.length;
    patch(totals, ["ready", "changing", "drifted", "failed"].map(total));
    const labelsOf = (/** @type {Stack} */ { labels }) => Object.entries(labels).map((pair) => pair.join("="));
    list.show(stacks.filter((stack) => search.matches(stack.name, ...statesOfStack(stack), ...labelsOf(stack))));
  }

  /** @param {Stack[]} loaded */
  function show(loaded) {
    stacks = loaded;
    draw();
  }

  return [
    pageHeader({ title: "Stacks", summary: "Everything that this project keeps running.", actions: newStack() }),
    live(context, { load: api.stacks, show }, totals, h("div", { class: "card" }, tools, list.node)),
  ];
}
