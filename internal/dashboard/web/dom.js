// Builds elements, and updates the page in place. All text goes in as text nodes, so none can become markup.

/**
 * @param {string} tag An element's name, followed by its classes, as in "p.muted".
 * @param {Record<string, string | number | boolean | undefined>} attributes One that is false or undefined is left out.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = name === "svg" || name === "rect" ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(key, value === true ? "" : String(value));
  }
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((item) => append(parent, item));
  else if (child !== false && child !== undefined) parent.append(typeof child === "number" ? child.toLocaleString("en") : child);
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Gives an element new content, and keeps the nodes that it can. The focus, a selection and an open menu thus survive a live update.
 * @param {Element} parent @param {Child[]} children
 */
export function show(parent, ...children) {
  const focused = document.activeElement;
  updateChildren(parent, h("div", {}, children));
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    // It has moved, or has been built anew in another place.
    (focused.isConnected ? focused : document.getElementById(focused.id))?.focus({ preventScroll: true });
  }
}

/** An element with a key never turns into another. @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") ?? node.getAttribute("id") : null);

/** @param {Element} parent @param {Element} wanted */
function updateChildren(parent, wanted) {
  const keyed = new Map([...parent.children].filter(keyOf).map((child) => [keyOf(child), child]));
  const wantedKeys = new Set([...wanted.children].map(keyOf));
  keyed.forEach((child, key) => wantedKeys.has(key) || child.remove());
  let next = parent.firstChild;
  for (const child of [...wanted.childNodes]) {
    const old = keyOf(child) ? keyed.get(keyOf(child)) : next && !keyOf(next) && next.nodeName === child.nodeName && next;
    if (old) update(old, child);
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old || child, next);
  }
  while (next) {
    const unused = next;
    next = next.nextSibling;
    unused.remove();
  }
}

/** @param {Node} old @param {Node} wanted */
function update(old, wanted) {
  if (!(old instanceof Element && wanted instanceof Element)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }
  const value = wanted instanceof HTMLInputElement || wanted instanceof HTMLSelectElement ? wanted.value : undefined;
  if (!old.isEqualNode(wanted)) {
    for (const name of old.getAttributeNames()) {
      if (!wanted.hasAttribute(name) && name !== "open") old.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    updateChildren(old, wanted);
  }
  if (value !== undefined && old !== document.activeElement) /** @type {HTMLInputElement} */ (old).value = value;
}
