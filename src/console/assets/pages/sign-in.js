// Signing in and out, and the ways in which a sign-in can lead nowhere.

/** @import { Child } from "../lib/dom.js" */
import { forgetToken, keepToken } from "../api/session.js";
import { h } from "../lib/dom.js";
import { address } from "../lib/route.js";
import { actionButton, whileBusy } from "../ui/controls.js";
import { errorNotice, notice, prose } from "../ui/notices.js";

/** @type {() => HTMLElement} */
export const brand = () =>
  h("span", { class: "brand" }, h("img", { src: "/console/icon.svg", alt: "" }), h("span", {}, "Fleetplane"));

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
const panel = (title, ...content) =>
  h("main", { class: "alone" }, brand(), h("div", { class: "card flow" }, h("h1", {}, title), ...content));

/** @type {(kind?: string) => HTMLElement} */
export function signOutButton(kind = "") {
  function signOut() {
    forgetToken();
    // Loading the page anew also drops whatever is in memory, such as a pasted document.
    location.replace(location.pathname);
  }
  return h("button", { class: `button ${kind}`, onclick: signOut }, "Sign out");
}

/** @type {(proceed: () => Promise<void>, options?: {wasRefused?: boolean}) => HTMLElement} */
export function signInPage(proceed, { wasRefused } = {}) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const button = h("button", { class: "button primary" }, "Sign in");
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    keepToken(input.value);
    return whileBusy(button, proceed);
  }
  return panel(
    "Sign in",
    wasRefused && notice("bad", "The token was refused", "It has expired, was revoked, or is not for this server."),
    h("form", { class: "flow", onsubmit }, h("label", { class: "field" }, "Access token", input), button),
    h(
      "p",
      { class: "muted" },
      prose(
        "Ask a project's admin for a token, or make one with `fleetplane token`. It is kept until this tab closes.",
      ),
    ),
  );
}

/** @type {(error: unknown, retry: () => Promise<void>) => HTMLElement} */
export const unreachablePage = (error, retry) =>
  panel(
    "Not connected",
    errorNotice("The projects could not be loaded", error),
    actionButton("Try again", retry, "primary"),
    signOutButton(),
  );

/** @type {() => HTMLElement} */
export const noProjectsPage = () =>
  panel(
    "No projects",
    h(
      "p",
      { class: "muted" },
      prose("This token has a role in no project. The server admin creates one with `PUT /v1/projects/NAME`."),
    ),
    signOutButton(),
  );

/** @type {(home: string) => HTMLElement} */
export const unknownProjectPage = (home) =>
  panel(
    "No such project",
    h("p", { class: "muted" }, "The project in this address does not exist, or the token has no role in it."),
    h("a", { class: "button primary", href: address(home, "stacks") }, `Go to ${home}`),
    signOutButton(),
  );
