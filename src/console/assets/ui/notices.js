// What stands in for content, or beside it: loading, nothing there, a warning, an error.

/** @import { Failure } from "../api/types.js" */
/** @import { Child, Content } from "../lib/dom.js" */
import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { mark } from "./status.js";

/** @type {(text: string) => Content[]} A message from the API, with its `quoted names` set as code. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @type {(label?: string) => HTMLElement} */
export const loading = (label = "Loading…") => h("div", { class: "loading", role: "status" }, mark("busy"), label);

/** @type {(title: string, text: string, action?: Child) => HTMLElement} */
export const empty = (title, text, action) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, prose(capitalised(text))), action);

/** @type {(tone: "bad" | "warn", title: Child, ...text: Child[]) => HTMLElement} */
export const notice = (tone, title, ...text) =>
  h(
    "div",
    { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "note" },
    mark(tone),
    h("div", {}, title ? h("strong", {}, title) : null, text.length > 0 && h("p", {}, ...text)),
  );

/** @type {(warning: string) => HTMLElement} */
export const warningNotice = (warning) => notice("warn", null, prose(capitalised(warning)));

/** @type {(failure: Failure) => HTMLElement} */
export const failureNotice = ({ code, message }) => notice("bad", code, prose(message));

/** @type {(title: string, error: unknown) => HTMLElement} */
export const errorNotice = (title, error) =>
  notice("bad", title, prose(capitalised(error instanceof Error ? error.message : String(error))));
