// What the page keeps between one drawing and the next. It is in memory, so it outlasts a reconnection and not a reload.

/** Whatever was typed or chosen and not sent, by the name of its place. @type {Map<string, string>} */
const drafts = new Map();
let draw = () => {};
let isDue = false;

/** @param {() => void} drawing @returns {void} */
export function drawWith(drawing) {
  draw = drawing;
}

/** However often it is called, it draws once a frame. @returns {void} */
export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

/** @param {string} place @returns {string} */
export function draft(place) {
  return drafts.get(place) ?? "";
}

/** @param {string} place @param {string} value @returns {void} */
export function setDraft(place, value) {
  drafts.set(place, value);
  redraw();
}

/** What was chosen at a place, or else the first choice that it ever had. So news never changes it. @param {string} place @param {string | undefined} first @returns {string | undefined} */
export function pinned(place, first) {
  if (!drafts.has(place) && first !== undefined) drafts.set(place, first);
  return drafts.get(place);
}

/** The props that tie an input to a draft. @param {string} place @param {() => void} [changed] @returns {VNode["props"]} */
export function bound(place, changed) {
  const oninput = (/** @type {Event} */ event) => {
    setDraft(place, /** @type {HTMLInputElement} */ (event.target).value);
    changed?.();
  };
  return { value: draft(place), oninput };
}

/** @param {string[]} parts @returns {string} */
export function route(...parts) {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

/**
 * The page's name, and then the ids of what it shows. An address can come from anyone, so its parts only ever
 * become the values of fields, and a part that is no id or number is dropped. A stream also goes by a name.
 * @returns {string[]}
 */
export function here() {
  const [page = "", ...parts] = location.hash.slice(2).split("/");
  const form = page === "streams" ? /^[\w-]+$/ : /^([a-z]+_[\da-f-]+|\d+)$/;
  return [page, ...parts.filter((part) => form.test(part))];
}
