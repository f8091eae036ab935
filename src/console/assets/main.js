// Decides what the window shows: the sign-in form, or a page in its project's frame.

import { ProjectApi, projectNames } from "./api/project.js";
import { keepToken, session, token } from "./api/session.js";
import { address, currentRoute, takeLinkedToken } from "./lib/route.js";
import { frame } from "./pages/frame.js";
import { pageAt } from "./pages/index.js";
import { noProjectsPage, signInPage, unreachablePage } from "./pages/sign-in.js";

/** @type {string[] | undefined} */
let projects;
/** @type {ReturnType<typeof frame> | undefined} */
let framed;
let visit = new AbortController();

/** @param {HTMLElement} page One that belongs to no project. */
function showAlone(page) {
  visit.abort();
  framed?.close();
  framed = projects = undefined;
  document.title = "Fleetplane";
  document.body.replaceChildren(page);
  page.querySelector("input")?.focus();
}

async function navigate() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const linked = takeLinkedToken();
  if (linked !== null) {
    keepToken(linked);
    framed?.close();
    framed = projects = undefined;
  }
  if (token() === null) return showAlone(signInPage(navigate));
  try {
    projects ??= await projectNames();
  } catch (error) {
    if (!signal.aborted) showAlone(unreachablePage(error, navigate));
  }
  if (signal.aborted || !projects) return;
  if (!projects[0]) return showAlone(noProjectsPage());

  const [named, section, ...rest] = currentRoute();
  const project = named || (projects.includes("default") ? "default" : projects[0]);
  if (!named || !section) history.replaceState(null, "", address(project, "stacks"));
  if (framed?.project !== project) {
    framed?.close();
    framed = frame(project, projects);
    document.body.replaceChildren(...framed.nodes);
  }
  /** @type {(...segments: (string | number)[]) => string} */
  const to = (...segments) => address(project, ...segments);
  const context = { project, api: new ProjectApi(project, signal), feed: framed.feed, signal, to };
  framed.show(section || "stacks", pageAt(context, section || "stacks", rest));
}

// The address is left as it is, so that signing in again returns to the same page.
session.addEventListener("refused", () => showAlone(signInPage(navigate, { wasRefused: true })));
addEventListener("hashchange", navigate);
void navigate();
