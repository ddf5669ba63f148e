// Pages are trees of plain objects, and this brings the document in line with one. Elements are kept where they
// can be, so that focus, selection and scrolling outlast an update. A string only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
/** Control characters other than a tab or a line feed, and those that reorder a line. */
const UNSEEN = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** @type {WeakMap<Node, {key: string, props: VNode["props"]}>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag, then any classes, as in `p.quiet.small`.
 * @param {VNode["props"]} props Attributes, `on…` listeners, a `key` among siblings, and `after` for the element.
 * @param {Child[]} children
 * @returns {VNode}
 */
export function h(selector, props = {}, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children };
}

/** @param {Element} parent @param {Child[]} children @returns {void} */
export function patch(parent, children) {
  const wanted = flatten(children, "");
  const keys = new Set(wanted.map(([key]) => key));
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key ?? "";
    if (keys.has(key) && !kept.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? create(parent, child);
    kept.delete(key);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (typeof child !== "string") update(/** @type {Element} */ (node), key, child);
    else {
      drawn.set(node, { key, props: {} });
      if (node.nodeValue !== child) node.nodeValue = child;
    }
  }
}

/**
 * A child without a key is known by its place, where one that is left out still counts.
 * @param {Child[]} children @param {string} path @returns {[string, VNode | string][]}
 */
function flatten(children, path) {
  return children.flatMap((child, at) => {
    if (Array.isArray(child)) return flatten(child, `${path}${at}.`);
    if (child === false || child === null || child === undefined || child === "") return [];
    if (typeof child !== "object") return [[`${path}${at}`, visible(String(child))]];
    return [[`${path}${child.props.key ?? at}<${child.tag}`, child]];
  });
}

/** @param {Element} parent @param {VNode | string} child @returns {ChildNode} */
function create(parent, child) {
  if (typeof child === "string") return document.createTextNode("");
  const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

/** @param {Element} element @param {string} key @param {VNode} node @returns {void} */
function update(element, key, { props, children }) {
  const before = drawn.get(element)?.props ?? {};
  drawn.set(element, { key, props });
  patch(element, children);
  for (const [name, value] of Object.entries({ ...before, ...props })) {
    const now = name in props ? value : null;
    if (name === "key" || name === "after") continue;
    if (name.startsWith("on") || name === "value" || name === "checked") {
      if (Reflect.get(element, name) !== now) Reflect.set(element, name, now);
    } else if (now === null || now === undefined || now === false) {
      if (before[name] !== now) element.removeAttribute(name);
    } else if (before[name] !== now) element.setAttribute(name, now === true ? "" : String(now));
  }
  if (typeof props.after === "function") props.after(element);
}

/** As on the terminal, what could hide or reorder text becomes a symbol. @param {string} text @returns {string} */
function visible(text) {
  const symbol = (/** @type {string} */ c) => (c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : "\ufffd");
  return text.replaceAll("\r\n", "\n").replace(UNSEEN, symbol);
}
