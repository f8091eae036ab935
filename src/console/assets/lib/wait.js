// Waits that end early, and quietly, when their signal is aborted.

/**
 * @param {EventTarget} target
 * @param {string} type
 * @param {AbortSignal} signal
 * @param {number} [mostMs]
 * @returns {Promise<void>}
 */
export function nextEvent(target, type, signal, mostMs) {
  return new Promise((resolve) => {
    const timer = mostMs === undefined ? undefined : setTimeout(end, mostMs);
    function end() {
      clearTimeout(timer);
      target.removeEventListener(type, end);
      signal.removeEventListener("abort", end);
      resolve();
    }
    target.addEventListener(type, end);
    signal.addEventListener("abort", end);
    if (signal.aborted) end();
  });
}

/** @type {(ms: number, signal: AbortSignal) => Promise<void>} */
export const delay = (ms, signal) => nextEvent(signal, "abort", signal, ms);
