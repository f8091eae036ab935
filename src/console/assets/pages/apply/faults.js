// Why a document was refused: its faults, each with a way to its line.

/** @import { Fault } from "../../api/types.js" */
/** @import { Editor } from "./editor.js" */
import { ApiError } from "../../api/http.js";
import { h } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { errorNotice, prose } from "../../ui/notices.js";
import { card } from "../../ui/page.js";
import { mark } from "../../ui/status.js";
import { isDocument } from "./source.js";

/** @type {(title: string, error: unknown, source: Editor) => HTMLElement} */
export function refusal(title, error, source) {
  const faults = error instanceof ApiError ? (error.problem.errors ?? []) : [];
  if (!faults.length) return errorNotice(title, error);
  source.markLines(faults.flatMap(({ file, line }) => (line && isDocument(file) ? [line] : [])));

  /** @type {(fault: Fault) => HTMLElement} */
  const item = ({ path, message, file, line, column }) =>
    h(
      "li",
      {},
      mark("bad"),
      h("div", {}, h("code", { class: "value muted" }, path), h("p", {}, prose(message))),
      line !== undefined &&
        isDocument(file) &&
        h("button", { class: "button", onclick: () => source.goTo(line, column) }, `Line ${line}`),
    );
  return card(`${plural(faults.length, "fault")} in the document`, h("ul", { class: "faults" }, faults.map(item)));
}
