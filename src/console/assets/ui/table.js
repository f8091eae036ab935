// Tables, and the long ones that show a part of their rows at a time.

/** @import { Context } from "../lib/context.js" */
/** @import { Child } from "../lib/dom.js" */
import { h, patch } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { live } from "./live.js";

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Child, class?: string}} Column
 *   The class `minor` drops the column from a narrow screen.
 */

const ROWS_AT_ONCE = 100;

/** @type {<Row>(columns: Column<Row>[], rows: Row[]) => HTMLElement} */
export const table = (columns, rows) =>
  h(
    "div",
    { class: "table" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map((column) => h("th", { scope: "col", class: column.class }, column.title)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((row) =>
          h(
            "tr",
            {},
            columns.map((column) => h("td", { class: column.class }, column.cell(row))),
          ),
        ),
      ),
    ),
  );

/** @type {(shown: string, onclick: () => void) => HTMLElement} */
const more = (shown, onclick) =>
  h("footer", {}, h("span", { class: "muted" }, shown), h("button", { class: "button", onclick }, "Show more"));

/**
 * @template Row
 * @param {(rows: Row[]) => Child} draw
 * @returns {{node: HTMLElement, show: (rows: Row[]) => void}}
 */
export function longList(draw) {
  const node = h("div");
  let most = ROWS_AT_ONCE;
  /** @param {Row[]} rows */
  function show(rows) {
    const showMore = () => {
      most *= 2;
      show(rows);
    };
    patch(
      node,
      draw(rows.slice(0, most)),
      rows.length > most && more(`${number(most)} of ${number(rows.length)}`, showMore),
    );
  }
  return { node, show };
}

/**
 * A live table of the newest rows of a history, which may be too long to load whole.
 * @template Row
 * @param {Context} context
 * @param {object} history
 * @param {(most: number) => Promise<Row[]>} history.load
 * @param {Column<Row>[]} history.columns
 * @param {() => HTMLElement} history.none
 * @param {(row: Row) => boolean} [history.isBusy]
 * @param {string} [history.stack]
 * @returns {HTMLElement}
 */
export function historyTable(context, { load, columns, none, isBusy = () => false, stack }) {
  const node = h("div", { class: "card" });
  let most = ROWS_AT_ONCE;
  const showMore = () => {
    most *= 2;
    context.feed.dispatchEvent(new CustomEvent("change", { detail: stack }));
  };
  /** @param {Row[]} rows */
  const show = (rows) =>
    patch(
      node,
      rows.length ? table(columns, rows.slice(0, most)) : none(),
      rows.length > most && more(`The newest ${number(most)}`, showMore),
    );
  return live(context, { load: () => load(most + 1), show, isBusy: (rows) => rows.some(isBusy), stack }, node);
}
