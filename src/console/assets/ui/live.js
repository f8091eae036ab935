// A part of a page that loads its data, keeps it current, and says so when it cannot.

/** @import { Context } from "../lib/context.js" */
/** @import { Child } from "../lib/dom.js" */
import { ApiError } from "../api/http.js";
import { h, patch } from "../lib/dom.js";
import { delay, nextEvent } from "../lib/wait.js";
import { empty, errorNotice, loading } from "./notices.js";

const LEAST_REST_MS = 300;
/** The rest after an update, as a multiple of the time it took: a large stack is read less often. */
const REST_FACTOR = 4;
/** No event marks the start of a step. */
const BUSY_POLL_MS = 700;
/** Nor does one mark a change in delivered capacity. */
const IDLE_POLL_MS = 30_000;
const RETRY_MS = 3000;

/**
 * @template T
 * @typedef {object} Source
 * @property {() => Promise<T>} load
 * @property {(data: T) => void} show
 * @property {(data: T) => boolean | Promise<boolean>} [isBusy] Whether work is under way.
 * @property {HTMLElement[]} [elsewhere] Other parts of the page, which are hidden too if the thing does not exist.
 * @property {string} [stack] Only this stack's events concern it.
 */

/**
 * @template T
 * @param {Context} context
 * @param {Source<T>} source
 * @param {Child[]} content Hidden until there is something to show.
 * @returns {HTMLElement}
 */
export function live({ feed, signal }, { load, show, isBusy, elsewhere = [], stack }, ...content) {
  const status = h("div", {}, loading());
  const body = h("div", { class: "flow", hidden: true }, ...content);
  let isStale = false;
  const changes = new EventTarget();
  feed.addEventListener("change", noteChange, { signal });

  /** @param {Event} event */
  function noteChange(event) {
    const about = event instanceof CustomEvent ? event.detail : null;
    if (stack && about && about !== stack) return;
    isStale = true;
    changes.dispatchEvent(new Event("change"));
  }

  /** @returns {Promise<number>} How long what is shown can be trusted without an event. */
  async function update() {
    try {
      const data = await load();
      patch(status);
      for (const part of [body, ...elsewhere]) part.hidden = false;
      show(data);
      return (await isBusy?.(data)) ? BUSY_POLL_MS : IDLE_POLL_MS;
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) {
        for (const part of [body, ...elsewhere]) part.hidden = true;
        patch(status, h("div", { class: "card" }, empty("Not found", `${error.message}.`)));
        return IDLE_POLL_MS;
      }
      const title = body.hidden ? "This could not be loaded. Trying again…" : "This may be out of date. Trying again…";
      patch(status, errorNotice(title, error));
      return RETRY_MS;
    }
  }

  async function keepCurrent() {
    while (!signal.aborted) {
      isStale = false;
      const started = performance.now();
      const trustedMs = await update();
      await delay(Math.min(IDLE_POLL_MS, Math.max(LEAST_REST_MS, (performance.now() - started) * REST_FACTOR)), signal);
      if (!isStale) await nextEvent(changes, "change", signal, trustedMs);
      if (document.hidden) await nextEvent(document, "visibilitychange", signal);
    }
  }

  void keepCurrent();
  return h("div", { class: "flow" }, status, body);
}
