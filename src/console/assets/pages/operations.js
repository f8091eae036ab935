// The operations of a project, or of one stack.

/** @import { Operation } from "../api/types.js" */
/** @import { Context } from "../lib/context.js" */
/** @import { Column } from "../ui/table.js" */
import { capitalised, elapsed } from "../lib/format.js";
import { empty } from "../ui/notices.js";
import { link, muted, pageHeader, when } from "../ui/page.js";
import { progressMeter, stateLabel } from "../ui/status.js";
import { historyTable } from "../ui/table.js";

/** @type {(operation: Operation) => string} */
export const titleOf = ({ kind, revision }) => (kind === "apply" ? `Apply revision ${revision}` : capitalised(kind));

/** @type {(context: Context, stack?: string) => HTMLElement} */
export function operationsTable(context, stack) {
  const { api, to } = context;
  /** @type {Column<Operation>[]} */
  const columns = [
    {
      title: "Operation",
      cell: (operation) => link(to("operations", operation.id), titleOf(operation)),
      class: "name",
    },
    { title: "Stack", cell: ({ stack }) => link(to("stacks", stack), stack) },
    { title: "State", cell: ({ state }) => stateLabel(state) },
    { title: "Steps", cell: progressMeter, class: "minor" },
    { title: "By", cell: ({ actor }) => muted(actor), class: "minor" },
    {
      title: "Took",
      cell: ({ createdAt, finishedAt }) => muted(elapsed(createdAt, finishedAt)),
      class: "number minor",
    },
    { title: "Started", cell: ({ createdAt }) => muted(when(createdAt)), class: "number minor" },
  ];
  return historyTable(context, {
    load: (most) => api.operations({ stack }, most),
    columns: columns.filter(({ title }) => !stack || title !== "Stack"),
    none: () => empty("No operations", "Each apply, refresh and destroy appears here as it runs."),
    isBusy: ({ finishedAt }) => !finishedAt,
    stack,
  });
}

/** @type {(context: Context) => HTMLElement[]} */
export const operationsPage = (context) => [
  pageHeader({ title: "Operations", summary: "Every accepted change, newest first." }),
  operationsTable(context),
];
