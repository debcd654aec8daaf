// Building elements, and changing those on show as little as possible.

/** @typedef {Node | string | false | undefined} Content */

/** @type {(selector: string) => HTMLElement} */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {(contents: Content[]) => Node[]} */
const nodesOf = (contents) => contents.flatMap((c) => (!c ? [] : typeof c === "string" ? new Text(c) : c));

/**
 * An element with a `data-key` is the same one from refresh to refresh, wherever it moves among its siblings.
 * @type {(tag: string, attributes: Record<string, string | false>, ...contents: Content[]) => HTMLElement}
 */
export function element(tag, attributes, ...contents) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) made.setAttribute(name, value);
  }
  made.append(...nodesOf(contents));
  return made;
}

/** @type {(node: Node) => string} */
const keyOf = (node) => node.nodeName + (node instanceof HTMLElement ? `.${node.dataset.key ?? ""}` : "");

/** @type {(node: Node) => boolean} */
const inUse = (node) => node.contains(document.activeElement) || !!getSelection()?.containsNode(node, true);

/**
 * Gives parent these contents. Whatever is there already stays, and with it the focus and selected text.
 * @type {(parent: Element, ...contents: Content[]) => void}
 */
export function show(parent, ...contents) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const nodes = nodesOf(contents).map((wanted) => update(spare.get(keyOf(wanted))?.shift(), wanted));
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving a node would lose both, so the others move around one that is in use.
    const isAhead =
      next && node.parentNode === parent && next.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (node === next || (isAhead && inUse(node))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(shown: Node | undefined, wanted: Node) => Node} */
function update(shown, wanted) {
  if (!shown) return wanted;
  if (shown.isEqualNode(wanted)) return shown;
  if (shown instanceof Element && wanted instanceof Element) {
    for (const name of shown.getAttributeNames()) {
      if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) shown.setAttribute(name, value);
    show(shown, ...wanted.childNodes);
  } else {
    shown.nodeValue = wanted.nodeValue;
  }
  return shown;
}
