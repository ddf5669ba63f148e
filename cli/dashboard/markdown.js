// A model's Markdown. Marina parses it into a few plain elements, and all else stays text.

import { h } from "./dom.js";
import { query } from "./queries.js";

/** Until it is parsed, the text is shown as it was written. @param {string} text @returns {VNode} */
export function markdown(text) {
  /** @type {Fetched<{markup: Markup[]}>} */
  const { data } = query("dashboard markup", { text }, { everyMs: Infinity });
  return data ? h("div.markdown", {}, data.markup.map(element)) : h("p.text", {}, text);
}

/** @param {Markup} node @returns {Child} */
function element(node) {
  return typeof node === "string" ? node : h(node.tag, { start: node.start }, node.children.map(element));
}
