// A project's event stream, reduced to "something changed". It is read through fetch, since EventSource cannot send
// a token.

import { delay, nextEvent } from "../lib/wait.js";
import { send } from "./http.js";
import { projectPath } from "./project.js";

const RECONNECT_MS = 2000;

/** Fires `change`, whose `detail` is the stack if it is about only one, and `connected` and `disconnected`. */
export class Feed extends EventTarget {
  /**
   * @param {string} project
   * @param {AbortSignal} signal
   */
  async follow(project, signal) {
    while (!signal.aborted) {
      // Browsers allow six connections to a server, so a tab that nobody sees gives up its own.
      if (document.hidden) {
        await nextEvent(document, "visibilitychange", signal);
        continue;
      }
      const hidden = new AbortController();
      document.addEventListener("visibilitychange", () => hidden.abort(), { signal: hidden.signal });
      // However a stream ends, the remedy is the same.
      await this.#read(project, AbortSignal.any([signal, hidden.signal])).catch(() => {});
      if (hidden.signal.aborted) continue;
      hidden.abort();
      this.dispatchEvent(new Event("disconnected"));
      await delay(RECONNECT_MS, signal);
    }
  }

  /**
   * @param {string} project
   * @param {AbortSignal} signal
   */
  async #read(project, signal) {
    const options = { query: { cursor: "now" }, accept: "text/event-stream", signal };
    const { body } = await send(projectPath(project, "events"), options);
    if (!body) return;
    this.dispatchEvent(new Event("connected"));
    // Pages read the present state again, so the events that were missed need no replay.
    this.dispatchEvent(new CustomEvent("change"));

    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (unfinished + chunk.value).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines.filter((line) => line.startsWith("data:"))) {
        this.dispatchEvent(new CustomEvent("change", { detail: JSON.parse(line.slice("data:".length)).data.stack }));
      }
    }
  }
}
