// A stack's revisions, and the document of one.

/** @import { Revision } from "../../api/types.js" */
/** @import { Context } from "../../lib/context.js" */
/** @import { Column } from "../../ui/table.js" */
import { h, patch } from "../../lib/dom.js";
import { live } from "../../ui/live.js";
import { empty } from "../../ui/notices.js";
import { card, link, muted, when } from "../../ui/page.js";
import { historyTable } from "../../ui/table.js";

/** The API sorts keys, which would put a resource's type last, and the outputs before what they refer to. */
const USUAL_ORDER = [
  "name",
  "description",
  "type",
  "config",
  "variables",
  "properties",
  "resources",
  "options",
  "outputs",
];

/** @type {(key: string, value: unknown) => unknown} */
function inUsualOrder(_, value) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const entries = Object.entries(value);
  if (!entries.every(([key]) => USUAL_ORDER.includes(key))) return value;
  return Object.fromEntries(entries.sort(([a], [b]) => USUAL_ORDER.indexOf(a) - USUAL_ORDER.indexOf(b)));
}

/** @type {(revision: Revision) => string} */
export const documentText = ({ document }) => JSON.stringify(document, inUsualOrder, 2);

/** @type {(context: Context, stack: string) => HTMLElement} */
export function revisionsTable(context, stack) {
  const { api, to } = context;
  /** @type {Column<Revision>[]} */
  const columns = [
    {
      title: "Revision",
      cell: ({ revision }) => link(to("stacks", stack, "revisions", revision), `Revision ${revision}`),
      class: "name",
    },
    { title: "By", cell: ({ actor }) => muted(actor), class: "minor" },
    { title: "Operation", cell: ({ operation }) => link(to("operations", operation), "See its timeline") },
    { title: "Accepted", cell: ({ createdAt }) => muted(when(createdAt)), class: "number" },
  ];
  const none = () => empty("No revisions", "Each accepted change appears here.");
  return historyTable(context, { load: (most) => api.revisions(stack, most), columns, none, stack });
}

/** @type {(context: Context, stack: string, number: string) => HTMLElement} */
export function revisionDocument(context, stack, number) {
  const node = h("div");
  /** @type {Revision | undefined} A revision never changes, so it is read once. */
  let known;
  /** @param {Revision} revision */
  function show(revision) {
    const text = h("pre", { class: "document", tabindex: 0 }, documentText(revision));
    patch(node, card(`Revision ${revision.revision}`, text, muted(revision.actor, " · ", when(revision.createdAt))));
  }
  return live(context, { load: async () => (known ??= await context.api.revision(stack, number)), show, stack }, node);
}
