// Builds and updates the page from nodes. A string is only ever a text node or an attribute's value.

/** @typedef {Node | string | number | false | null | undefined} Content What is false or missing is left out. */
/** @typedef {Content | Content[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] A function is a handler, such as `onclick`.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @type {(tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @template {HTMLElement | SVGElement} Target
 * @param {Target} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {Target}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== false && value !== undefined) setAttribute(element, name, value === true ? "" : String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/**
 * @param {HTMLElement | SVGElement} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  // The content security policy refuses the `style` attribute, and allows the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** @type {(children: Child[]) => Node[]} */
const nodes = (children) =>
  children
    .flat()
    .filter((child) => child !== false && child !== null && child !== undefined)
    .map((child) => (child instanceof Node ? child : new Text(String(child))));

/**
 * Makes the parent's content look like `children`, touching only what differs, so that focus, selection and scroll
 * positions outlast a live update. The nodes given may be dropped for their look-alikes: keep no reference to them,
 * and give them no handler but `onclick`.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const shown = [...parent.childNodes];
  const wanted = nodes(children);
  wanted.forEach((node, index) => {
    const old = shown[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (isElement(old) && isElement(node)) patchElement(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
  for (const extra of shown.slice(wanted.length)) extra.remove();
}

/** @type {(node: Node) => node is HTMLElement | SVGElement} */
const isElement = (node) => node instanceof HTMLElement || node instanceof SVGElement;

/**
 * @param {HTMLElement | SVGElement} old
 * @param {HTMLElement | SVGElement} wanted
 */
function patchElement(old, wanted) {
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  old.onclick = wanted.onclick;
  patch(old, [...wanted.childNodes]);
}
