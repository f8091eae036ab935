// The parts that pages are laid out with.

/** @import { Child, Content } from "../lib/dom.js" */
import { h } from "../lib/dom.js";
import { ago } from "../lib/format.js";

/** @type {(href: string, ...text: Child[]) => HTMLElement} */
export const link = (href, ...text) => h("a", { href }, ...text);

/** @type {(...text: Child[]) => HTMLElement} */
export const muted = (...text) => h("span", { class: "muted" }, ...text);

/** @type {(text: string) => Content[]} A path or an ID, which wraps between its parts before it wraps inside one. */
export const breakable = (text) =>
  text.split(/(?<=[./:])(?=[a-z])/i).flatMap((part, index) => (index ? [h("wbr"), part] : part));

/** @type {(timestamp: string) => HTMLElement} */
export const when = (timestamp) =>
  h("time", { datetime: timestamp, title: new Date(timestamp).toLocaleString() }, ago(timestamp));

/**
 * @param {{title: string, trail?: [string, string][], badges?: Child, summary?: Child, actions?: Child}} parts
 *   `trail` has the label and the address of each page above this one.
 * @returns {HTMLElement}
 */
export function pageHeader({ title, trail, badges, summary, actions }) {
  return h(
    "header",
    { class: "page-header" },
    h(
      "div",
      {},
      trail &&
        h(
          "nav",
          { class: "trail", "aria-label": "Breadcrumbs" },
          trail.map(([label, href]) => link(href, label)),
        ),
      h("div", { class: "row" }, h("h1", { tabindex: -1 }, title), badges),
      h("div", { class: "summary" }, summary),
    ),
    actions && h("div", { class: "row" }, actions),
  );
}

/** @type {(header: HTMLElement, title: string) => void} For a page that learns its name once it has loaded. */
export function retitle(header, title) {
  const heading = header.querySelector("h1");
  if (!heading || heading.textContent === title) return;
  if (header.isConnected) document.title = title + document.title.slice(heading.textContent?.length);
  heading.textContent = title;
}

/** @type {(label: string, items: {label: string, href: string, isCurrent: boolean}[]) => HTMLElement} */
export const tabs = (label, items) =>
  h(
    "nav",
    { class: "tabs", "aria-label": label },
    items.map(({ label, href, isCurrent }) => h("a", { href, "aria-current": isCurrent && "page" }, label)),
  );

/** @type {(title: string, content: Child, tools?: Child) => HTMLElement} */
export const card = (title, content, tools) =>
  h("section", { class: "card", "aria-label": title }, h("header", {}, h("h2", {}, title), tools), content);

/** @type {(label: Child, value: Child, ...more: Child[]) => HTMLElement} */
export const tile = (label, value, ...more) =>
  h("div", { class: "card tile" }, h("span", { class: "muted" }, label), h("strong", {}, value), ...more);

/** @type {(pairs: [string, Child][]) => HTMLElement} */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, breakable(name)), h("dd", {}, value))),
  );

/** @type {(labels: Record<string, string>) => HTMLElement[]} */
export const labelTags = (labels) =>
  Object.entries(labels).map(([key, value]) => h("span", { class: "tag idle" }, `${key}=${value}`));
