// @ts-check
// Strings reach the document only as text nodes and attribute values, never as markup.

/** @typedef {Node | string | false | undefined} Child */

/** @param {string} tag @param {string | Record<string, string | number>} attributes or only a class @param {...Child} children @returns {Element} */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {string | Record<string, string | number>} attributes or only a class @param {...Child} children @returns {Element} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Element} element @param {string | Record<string, string | number>} attributes @param {Child[]} children @returns {Element} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value !== "") element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * Makes target equal to wanted while keeping the nodes that can stay, so that a refresh spares selected text,
 * tooltips and a click under way.
 * @param {Node} target @param {Node} wanted
 */
function patch(target, wanted) {
  if (target.isEqualNode(wanted)) return;
  if (!(target instanceof Element && wanted instanceof Element) || target.nodeName !== wanted.nodeName) {
    target.parentNode?.replaceChild(wanted, target);
    return;
  }
  for (const name of target.getAttributeNames()) if (!wanted.hasAttribute(name)) target.removeAttribute(name);
  for (const { name, value } of wanted.attributes) target.setAttribute(name, value);
  update(target, ...wanted.childNodes);
}

/** @param {Element} parent @param {...Child} children that parent is to have */
export function update(parent, ...children) {
  const wanted = [...html("div", "", ...children).childNodes];
  const present = [...parent.childNodes];
  wanted.forEach((node, i) => (i < present.length ? patch(present[i], node) : parent.append(node)));
  for (const spare of present.slice(wanted.length)) spare.remove();
}

/** @param {string} id @returns {HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
