// Addresses. The console is one page, and its place is the fragment: `#/PROJECT/stacks/web/outputs`.

/** @type {(...segments: (string | number)[]) => string} */
export const address = (...segments) => `#/${segments.map(encodeURIComponent).join("/")}`;

/** @returns {string[]} The segments of the present address, or none if it is not one of the console's. */
export function currentRoute() {
  try {
    return location.hash.startsWith("#/") ? location.hash.split("/").slice(1).map(decodeURIComponent) : [];
  } catch {
    return [];
  }
}

/** @returns {string | null} The token of a sign-in link, which then leaves the address bar and the tab's history. */
export function takeLinkedToken() {
  const token = location.hash.startsWith("#token=") ? new URLSearchParams(location.hash.slice(1)).get("token") : null;
  if (token !== null) history.replaceState(null, "", location.pathname);
  return token;
}
