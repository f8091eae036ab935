// Paste a document, read its plan, apply it.

/** @import { Plan } from "../../api/types.js" */
/** @import { Context } from "../../lib/context.js" */
/** @import { Format } from "./source.js" */
import { ApiError } from "../../api/http.js";
import { h } from "../../lib/dom.js";
import { switcher, whileBusy } from "../../ui/controls.js";
import { empty, errorNotice, loading, notice, prose } from "../../ui/notices.js";
import { muted, pageHeader } from "../../ui/page.js";
import { documentText } from "../stack/revisions.js";
import { editor } from "./editor.js";
import { refusal } from "./faults.js";
import { planView } from "./plan.js";
import { EXAMPLES, FORMAT_NAMES, guessFormat, requestBody } from "./source.js";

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
    placeholder: "Its name, new or existing",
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
    useFormat(chosenFormat());
    edited();
  });
  const source = editor(() => {
    if (!isFormatChosen) useFormat(guessFormat(source.text()));
    edited();
  });
  const planButton = h("button", { class: "button primary" }, "Plan");
  const result = h("div", { class: "flow", tabindex: -1 });
  /** Counts edits, so that a plan is never shown beside a document other than its own. */
  let edition = 0;

  const chosenFormat = () => /** @type {Format} */ (format.value());

  /** @param {Format} chosen */
  function useFormat(chosen) {
    format.choose(chosen);
    source.setExample(EXAMPLES[chosen]);
  }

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
    const body = requestBody(source.text(), chosenFormat(), variables.value);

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
    const text = managedBySource ? null : documentText(await api.revision(stack, String(revision)));
    if (edition > 0) return;
    if (text === null) {
      useFormat("Terraform");
      const advice =
        "They are never read back. Paste the whole configuration, or send its folder with `fleetplane apply`.";
      return result.prepend(notice("warn", "This stack was made from Terraform files", prose(advice)));
    }
    source.setText(text);
    // Untouched, it is no draft: the next visit should find the revision that is current then.
    drafts.delete(here);
  }

  useFormat("YAML");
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
