// Paste a document, read its plan, apply it.

/** @import { Fault, Plan } from "../../api/types.js" */
/** @import { Context } from "../../lib/context.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Format } from "./source.js" */
import { ApiError } from "../../api/http.js";
import { h } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { switcher, whileBusy } from "../../ui/controls.js";
import { empty, errorNotice, loading, prose } from "../../ui/notices.js";
import { card, muted, pageHeader } from "../../ui/page.js";
import { mark } from "../../ui/status.js";
import { documentText } from "../stack/revisions.js";
import { editor } from "./editor.js";
import { planView } from "./plan.js";
import { FORMAT_NAMES, guessFormat, isDocument, requestBody } from "./source.js";

/**
 * What was typed and not applied, by the page's address. It outlasts a look at another page, or an expired token. It
 * may hold secrets, so it is kept in memory alone.
 * @type {Map<string, {stack: string, text: string, variables: string}>}
 */
const drafts = new Map();

/** @type {(context: Context, existing?: string) => HTMLElement[]} */
export function applyPage({ api, to, signal }, existing) {
  const here = to("apply", existing ?? "");
  const name = h("input", {
    required: true,
    value: existing,
    spellcheck: "false",
    autocapitalize: "off",
    oninput: edited,
  });
  const variables = h("textarea", {
    "aria-label": "Variables",
    rows: 3,
    spellcheck: "false",
    placeholder: '{"region": "westeurope"}',
    oninput: edited,
  });
  let isFormatChosen = false;
  const format = switcher("Format", FORMAT_NAMES, () => {
    isFormatChosen = true;
    edited();
  });
  const source = editor(() => {
    if (!isFormatChosen) format.choose(guessFormat(source.text()));
    edited();
  });
  const planButton = h("button", { class: "button primary" }, "Plan");
  const result = h("div", { class: "flow", tabindex: -1 });
  /** Counts edits, so that a plan is never shown beside a document other than its own. */
  let edition = 0;

  function showHint() {
    const hint = "Plan the document to see what it would create, change and destroy. Planning changes nothing.";
    result.replaceChildren(h("div", { class: "card" }, empty("No plan yet", hint)));
  }

  function edited() {
    edition += 1;
    drafts.set(here, { stack: name.value, text: source.text(), variables: variables.value });
    // Faults stay in view while they are being mended.
    if (!result.querySelector(".faults")) showHint();
  }

  async function plan() {
    const planned = edition;
    const stack = name.value.trim();
    const body = requestBody(source.text(), /** @type {Format} */ (format.value()), variables.value);

    /** @type {(...nodes: HTMLElement[]) => void} */
    function show(...nodes) {
      if (edition !== planned) return;
      result.replaceChildren(...nodes);
      result.focus();
    }
    /** @type {(plan: Plan) => HTMLElement[]} */
    const offer = (plan) =>
      planView(plan, async (allowDestroy) => {
        try {
          const { id } = await api.apply(stack, body, { plan: plan.digest, allowDestroy });
          if (edition === planned) drafts.delete(here);
          if (!signal.aborted) location.assign(to("operations", id));
        } catch (error) {
          const problem = error instanceof ApiError ? error.problem : undefined;
          // The plan in a refusal is a new one, and needs consent of its own.
          const next = problem?.code === "Protected" ? undefined : problem?.plan;
          const title =
            problem?.code === "Unreachable"
              ? "It may have been applied. Look under Operations."
              : "Nothing was applied";
          show(refusal(title, error, source), ...(next ? offer(next) : []));
        }
      });

    source.markLines([]);
    result.replaceChildren(h("div", { class: "card" }, loading("Comparing the document with the cloud…")));
    await api.plan(stack, body).then(
      (plan) => show(...offer(plan)),
      (error) => show(refusal("It could not be planned", error, source)),
    );
  }

  /** @param {string} stack */
  async function loadCurrent(stack) {
    const { revision, managedBySource } = await api.stack(stack);
    // Terraform files are never read back.
    if (managedBySource) return format.choose("Terraform");
    const text = documentText(await api.revision(stack, String(revision)));
    if (edition > 0) return;
    source.setText(text);
    // Untouched, it is no draft: the next visit should find the revision that is current then.
    drafts.delete(here);
  }

  showHint();
  const draft = drafts.get(here);
  if (draft) {
    name.value = draft.stack;
    variables.value = draft.variables;
    source.setText(draft.text);
  } else if (existing) {
    loadCurrent(existing).catch((error) =>
      result.replaceChildren(errorNotice("The current document could not be loaded", error)),
    );
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    return whileBusy(planButton, plan);
  }
  const form = h(
    "form",
    { class: "card", onsubmit },
    h("header", {}, h("label", { class: "row" }, "Stack", name), format.node),
    source.node,
    h(
      "details",
      { class: "variables", open: Boolean(draft?.variables) },
      h("summary", {}, "Variables, as JSON"),
      variables,
    ),
    h("footer", {}, muted("What the document leaves out is deleted from the stack."), planButton),
  );
  return [
    pageHeader({
      title: "Apply a document",
      summary: "Pulumi YAML, JSON or Terraform. Nothing changes until you have read the plan.",
    }),
    h("div", { class: "split" }, form, result),
  ];
}

/** @type {(title: string, error: unknown, source: Editor) => HTMLElement} */
function refusal(title, error, source) {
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
