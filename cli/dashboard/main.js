// The dashboard is one more client of the wire protocol. It sends calls and shows replies, and has no rules.

import { patch } from "./dom.js";
import { asking } from "./queries.js";
import { focusPage, shell } from "./shell.js";
import { drawWith, redraw } from "./store.js";
import { start } from "./wire.js";

start();
drawWith(() =>
  asking(() => {
    const { title, contents } = shell();
    document.title = `${title} · Marina`;
    patch(/** @type {HTMLElement} */ (document.getElementById("app")), contents);
  }),
);
addEventListener("hashchange", () => {
  start();
  scrollTo(0, 0);
  focusPage();
  redraw();
});
redraw();
