// The token. It is kept for this tab alone, and goes when the tab closes.

const KEY = "fleetplane.token";

/** Fires `refused` when the server no longer takes the token. */
export const session = new EventTarget();

/** @returns {string | null} */
export function token() {
  return sessionStorage.getItem(KEY);
}

/** @param {string} pasted A token, perhaps with the scheme, quotes or line breaks that it was copied with. */
export function keepToken(pasted) {
  sessionStorage.setItem(KEY, pasted.replace(/^\s*bearer\s/i, "").replace(/[^!-~]|["']/g, ""));
}

/** @returns {void} */
export function forgetToken() {
  sessionStorage.removeItem(KEY);
}

/** @param {string | null} refused It may have been replaced while its request was under way. */
export function reportRefused(refused) {
  if (refused === null || refused !== token()) return;
  forgetToken();
  session.dispatchEvent(new Event("refused"));
}
