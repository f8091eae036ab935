// Which page an address names.

/** @import { Context } from "../lib/context.js" */
import { h } from "../lib/dom.js";
import { pageHeader } from "../ui/page.js";
import { applyPage } from "./apply/index.js";
import { capacityPage } from "./capacity.js";
import { operationPage } from "./operation.js";
import { operationsPage } from "./operations.js";
import { resourcePage } from "./resource.js";
import { stackPage } from "./stack/index.js";
import { stacksPage } from "./stacks.js";

/** @type {(context: Context, section: string, rest: string[]) => HTMLElement[]} */
export function pageAt(context, section, [name, part, item]) {
  switch (section) {
    case "stacks":
      if (!name) return stacksPage(context);
      return part === "resources" && item ? resourcePage(context, name, item) : stackPage(context, name, part, item);
    case "operations":
      return name ? operationPage(context, name) : operationsPage(context);
    case "capacity":
      return capacityPage(context);
    case "apply":
      return context.mayChange
        ? applyPage(context, name)
        : deadEnd(context, "Read only", "Planning and applying need an operator's token, and this one is a viewer's.");
    default:
      return deadEnd(context, "Not found", "The console has no such page.");
  }
}

/** @type {(context: Context, title: string, summary: string) => HTMLElement[]} */
const deadEnd = ({ to }, title, summary) => [
  pageHeader({ title, summary }),
  h("div", {}, h("a", { class: "button", href: to("stacks") }, "Go to stacks")),
];
