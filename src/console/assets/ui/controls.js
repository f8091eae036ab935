// Buttons, search boxes and the question before a drastic act.

import { h } from "../lib/dom.js";

/**
 * Runs `work` unless the button is at work already. Disabling it would lose the keyboard's place.
 * @param {HTMLElement} button
 * @param {() => Promise<unknown>} work
 */
export async function whileBusy(button, work) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  await work().finally(() => (button.ariaBusy = null));
}

/** @type {(label: string, work: () => Promise<unknown>, kind?: string) => HTMLButtonElement} */
export function actionButton(label, work, kind = "") {
  const button = h("button", { type: "button", class: `button ${kind}` }, label);
  button.onclick = () => whileBusy(button, work);
  return button;
}

/**
 * @param {string} label
 * @param {() => void} oninput
 * @returns {{node: HTMLInputElement, matches: (...texts: string[]) => boolean}}
 */
export function searchBox(label, oninput) {
  const node = h("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false", oninput });
  return {
    node,
    matches(...texts) {
      const text = texts.join(" ").toLowerCase();
      return node.value
        .toLowerCase()
        .split(/\s+/)
        .every((word) => text.includes(word));
    },
  };
}

/**
 * One choice among a few, as radio buttons that look like a switch.
 * @param {string} label
 * @param {string[]} choices
 * @param {() => void} onchange
 * @returns {{node: HTMLElement, value: () => string, choose: (choice: string) => void}}
 */
export function switcher(label, choices, onchange) {
  const radios = choices.map((value, index) => h("input", { type: "radio", name: label, value, checked: index === 0 }));
  const labels = radios.map((radio) => h("label", {}, radio, radio.value));
  return {
    node: h("div", { class: "switcher", role: "radiogroup", "aria-label": label, onchange }, labels),
    value: () => radios.find((radio) => radio.checked)?.value ?? "",
    choose: (choice) => radios.forEach((radio) => (radio.checked = radio.value === choice)),
  };
}

/** @type {(question: {title: string, text: string, yes: string, no: string}) => Promise<boolean>} */
export function confirmed({ title, text, yes, no }) {
  /** @type {(label: string, answer: string, kind: string) => HTMLElement} */
  const choice = (label, answer, kind) =>
    h("button", { class: `button ${kind}`, onclick: () => dialog.close(answer) }, label);
  const dialog = h(
    "dialog",
    { class: "card", "aria-label": title },
    h("h2", {}, title),
    h("p", { class: "muted" }, text),
    h("div", { class: "row end" }, choice(no, "no", ""), choice(yes, "yes", "danger")),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
