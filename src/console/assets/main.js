// Decides what the window shows: the sign-in form, or a page in its project's frame.

/** @import { Membership } from "./api/types.js" */
/** @import { Frame } from "./pages/frame.js" */
import { ProjectApi, memberships } from "./api/project.js";
import { keepToken, session, token } from "./api/session.js";
import { address, currentRoute, takeLinkedToken } from "./lib/route.js";
import { frame } from "./pages/frame.js";
import { pageAt } from "./pages/index.js";
import { noProjectsPage, signInPage, unknownProjectPage, unreachablePage } from "./pages/sign-in.js";

/** @type {Frame | undefined} */
let framed;
let visit = new AbortController();

function closeFrame() {
  framed?.close();
  framed = undefined;
}

/** @param {HTMLElement} page One that belongs to no project. */
function showAlone(page) {
  visit.abort();
  closeFrame();
  document.title = "Fleetplane";
  document.body.replaceChildren(page);
  page.querySelector("input")?.focus();
}

/**
 * @param {Membership[]} projects
 * @param {string | undefined} named The project in the address.
 */
function openFrame(projects, named) {
  const home = projects.find(({ name }) => name === "default") ?? projects[0];
  if (!home) return showAlone(noProjectsPage());
  const current = named ? projects.find(({ name }) => name === named) : home;
  if (!current) return showAlone(unknownProjectPage(home.name));
  closeFrame();
  framed = frame(current, projects);
  document.body.replaceChildren(...framed.nodes);
}

async function navigate() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const linked = takeLinkedToken();
  if (linked !== null) {
    keepToken(linked);
    closeFrame();
  }
  if (token() === null) return showAlone(signInPage(navigate));

  const [named, section, ...rest] = currentRoute();
  if (!framed || framed.project !== named) {
    try {
      const projects = await memberships();
      if (!signal.aborted) openFrame(projects, named);
    } catch (error) {
      if (!signal.aborted) showAlone(unreachablePage(error, navigate));
    }
  }
  if (signal.aborted || !framed) return;

  const { project, feed, mayChange } = framed;
  /** @type {(...segments: (string | number)[]) => string} */
  const to = (...segments) => address(project, ...segments);
  if (!section) history.replaceState(null, "", to("stacks"));
  const context = { api: new ProjectApi(project, signal), feed, mayChange, signal, to };
  framed.show(section || "stacks", pageAt(context, section || "stacks", rest));
}

// The address is left as it is, so that signing in again returns to the same page.
session.addEventListener("refused", () => showAlone(signInPage(navigate, { wasRefused: true })));
addEventListener("hashchange", navigate);
void navigate();
