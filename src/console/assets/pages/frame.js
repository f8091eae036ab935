// What surrounds a project's pages: the project picker, the sections, and the state of the event stream.

/** @import { Membership } from "../api/types.js" */
import { Feed } from "../api/feed.js";
import { h, patch } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { address } from "../lib/route.js";
import { tabs } from "../ui/page.js";
import { brand, signOutButton } from "./sign-in.js";

const SECTIONS = ["stacks", "capacity", "operations", "apply"];

/**
 * @typedef {object} Frame
 * @property {string} project
 * @property {boolean} mayChange
 * @property {Feed} feed
 * @property {HTMLElement[]} nodes
 * @property {(section: string, page: HTMLElement[]) => void} show
 * @property {() => void} close
 */

/** @type {(current: Membership, projects: Membership[]) => Frame} */
export function frame({ name: project, role }, projects) {
  const mayChange = role !== "viewer";
  const closing = new AbortController();
  const feed = new Feed();
  void feed.follow(project, closing.signal);
  const sections = h("div", { class: "sections" });
  const main = h("main", { class: "flow" });
  const bar = h(
    "header",
    { class: "top-bar" },
    h("a", { href: address(project, "stacks"), "aria-label": "Fleetplane" }, brand()),
    projectPicker(project, projects),
    sections,
    h(
      "div",
      { class: "row end" },
      !mayChange && h("span", { class: "tag idle minor", title: "This token is a viewer's" }, "Read only"),
      connection(feed),
      h("a", { class: "button quiet minor", href: "/docs" }, "API"),
      signOutButton("quiet"),
    ),
  );

  /** @type {Frame["show"]} */
  function show(current, page) {
    const items = SECTIONS.filter((name) => mayChange || name !== "apply").map((name) => ({
      label: capitalised(name),
      href: address(project, name),
      isCurrent: name === current,
    }));
    patch(sections, tabs("Sections", items));
    main.replaceChildren(...page);
    const heading = main.querySelector("h1");
    document.title = [heading?.textContent, project, "Fleetplane"].filter(Boolean).join(" · ");
    // The keyboard and screen readers start from the top of the new page, as after any other link.
    heading?.focus();
    scrollTo(0, 0);
  }
  return { project, mayChange, feed, nodes: [bar, main], show, close: () => closing.abort() };
}

/** @type {(project: string, projects: Membership[]) => HTMLElement} */
function projectPicker(project, projects) {
  const options = projects.map(({ name }) => h("option", { selected: name === project }, name));
  const picker = h("select", { "aria-label": "Project" }, options);
  picker.onchange = () => location.assign(address(picker.value, "stacks"));
  return picker;
}

/** @type {(feed: Feed) => HTMLElement} */
function connection(feed) {
  const node = h("span", { role: "status" });
  feed.addEventListener("connected", () => patch(node, h("span", { class: "connection good" }, "Live")));
  feed.addEventListener("disconnected", () => patch(node, h("span", { class: "connection warn" }, "Reconnecting")));
  return node;
}
