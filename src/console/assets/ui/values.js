// JSON values: one of them, or all that an object holds, by property path.

import { h } from "../lib/dom.js";
import { breakable, facts } from "./page.js";

/** Longer text is a script or a key, and is not worth a node for each of its parts. */
const LONGEST_PATH = 400;

const PLACEHOLDERS = new Map([
  ["[secret]", "secret"],
  ["[unknown]", "known after apply"],
]);

/** @type {(json: unknown) => HTMLElement} */
export function value(json) {
  if (json === null || json === undefined) return h("span", { class: "placeholder" }, "not set");
  const text = typeof json === "string" && json !== "" ? json : JSON.stringify(json, null, 2);
  const placeholder = PLACEHOLDERS.get(text);
  if (placeholder) return h("span", { class: "placeholder" }, placeholder);
  return h("code", { class: "value" }, text.length > LONGEST_PATH ? text : breakable(text));
}

/**
 * @param {unknown} json
 * @param {string} path
 * @returns {[string, unknown][]} Each value that holds no other, with its path as the API spells it.
 */
export function leaves(json, path = "") {
  const entries = typeof json === "object" && json !== null ? Object.entries(json) : [];
  if (!entries.length) return path ? [[path, json]] : [];
  return entries.flatMap(([key, inner]) => {
    if (Array.isArray(json)) return leaves(inner, `${path}[${key}]`);
    if (/^\*?$|[.[\]"]/.test(key)) return leaves(inner, `${path}[${JSON.stringify(key)}]`);
    return leaves(inner, path ? `${path}.${key}` : key);
  });
}

/** @type {(json: unknown, whenEmpty: string) => HTMLElement} */
export function properties(json, whenEmpty) {
  const all = leaves(json);
  if (!all.length) return h("p", { class: "muted padded" }, whenEmpty);
  return h("div", { class: "properties" }, facts(all.map(([path, leaf]) => [path, value(leaf)])));
}
