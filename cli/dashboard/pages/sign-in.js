// The page without a credential.

import { h } from "../dom.js";
import { button, labelled, output, submits } from "../parts.js";
import { bound, draft, redraw, setDraft } from "../store.js";
import { enter, keepToken, link } from "../wire.js";

const PLACE = "sign-in";

/** @returns {VNode} */
export function signIn() {
  const submit = () => {
    const given = draft(PLACE)
      .trim()
      .replace(/^.*#view=/, "");
    enter(given.includes(".") ? { type: "auth", token: given } : { type: "login", name: given });
    setDraft(PLACE, "");
  };
  return h(
    "main.gate",
    {},
    h(
      "section.card",
      {},
      h("h1.brand", {}, h("img", { src: "assets/icon.svg", alt: "" }), "Marina"),
      link.problem && h("p.notice.bad", { role: "alert" }, link.problem),
      h("p", {}, "Type ", h("code", {}, "/dashboard"), " in Marina's terminal, and it opens this page as you."),
      tokenNotice(),
      h(
        "form.stack",
        submits(submit),
        labelled(
          "Or give a link, your token, or a new name",
          h("input", { ...bound(PLACE), required: true, autocomplete: "off", spellcheck: "false" }),
        ),
        h("button.primary", { type: "submit" }, "Sign in"),
      ),
    ),
  );
}

/** @returns {Child} */
export function tokenNotice() {
  const dismiss = () => {
    keepToken("");
    redraw();
  };
  // Off loopback and HTTPS a page has no clipboard, so the token is selected for the person to copy.
  const copy = () => {
    getSelection()?.selectAllChildren(/** @type {Node} */ (document.querySelector(".token pre")));
    navigator.clipboard?.writeText(link.nextToken).then(() => setDraft("copied", link.nextToken), redraw);
  };
  return (
    link.nextToken &&
    h(
      "div.notice.warning.stack.token",
      { role: "status" },
      h(
        "p",
        {},
        "Keep this token. It is how you sign in next time, it works once, and it stays here until you say that you have it.",
      ),
      output(link.nextToken, "Your token"),
      h(
        "div.row",
        {},
        button("", draft("copied") === link.nextToken ? "Copied" : "Copy", copy),
        button("", "I have kept it", dismiss),
      ),
    )
  );
}
