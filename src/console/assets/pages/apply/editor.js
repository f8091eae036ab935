// A text area with line numbers, which can mark the lines that are at fault.

import { h, patch } from "../../lib/dom.js";

/** In pixels, as in pages.css. */
const LINE_HEIGHT = 20;

/**
 * @typedef {object} Editor
 * @property {HTMLElement} node
 * @property {() => string} text
 * @property {(text: string) => void} setText
 * @property {(text: string) => void} setExample Shown while the editor is empty.
 * @property {(lines: number[]) => void} markLines
 * @property {(line: number, column?: number) => void} goTo Both count from 1.
 */

/** @type {(onchange: () => void) => Editor} */
export function editor(onchange) {
  const area = h("textarea", {
    "aria-label": "Document",
    wrap: "off",
    spellcheck: "false",
    autocapitalize: "off",
    required: true,
  });
  const numbers = h("pre", {}, "1");
  const marks = h("div");
  const backdrop = h("div", { class: "backdrop", "aria-hidden": "true" }, marks, numbers);

  function changed() {
    patch(
      numbers,
      area.value
        .split("\n")
        .map((_, index) => index + 1)
        .join("\n"),
    );
    patch(marks);
    onchange();
  }
  area.oninput = changed;
  area.onscroll = () => (backdrop.style.translate = `0 ${-area.scrollTop}px`);

  return {
    node: h("div", { class: "editor" }, backdrop, area),
    text: () => area.value,
    setText(text) {
      area.value = text;
      changed();
    },
    setExample: (text) => (area.placeholder = text),
    markLines: (lines) =>
      patch(
        marks,
        [...new Set(lines)].map((line) => h("mark", { style: `top: ${(line - 1) * LINE_HEIGHT}px` })),
      ),
    goTo(line, column = 1) {
      const before = area.value.split("\n", line - 1).reduce((length, text) => length + text.length + 1, 0);
      area.focus();
      area.setSelectionRange(before + column - 1, before + column - 1);
      area.scrollTop = (line - 1) * LINE_HEIGHT - area.clientHeight / 2;
    },
  };
}
