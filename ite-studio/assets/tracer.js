// @ts-check
// Follows a run: the server holds each request until something has changed.

import { all, isTyping, nodeOf } from "./graph.js";
import { byId, load, show, state } from "./page.js";

/** A button that is replaced between the press and the release loses the click. */
let isPressed = false;
document.addEventListener("pointerdown", (event) => (isPressed = event.target instanceof Element && event.target.closest("button, a") !== null));
for (const name of ["pointerup", "pointercancel"]) document.addEventListener(name, () => setTimeout(() => (isPressed = false)));

const pause = (/** @type {number} */ time) => new Promise((done) => setTimeout(done, time));

async function follow() {
  const seen = state().revision;
  const page = await fetch(`/trace?after=${seen}`).then((response) => (response.ok ? response.text() : null), () => null);
  // A button's own answer may be newer than this one.
  if (page && !isPressed && state().revision === seen) show(page);
  await pause(page ? 0 : 2000);
  void follow();
}
void follow();

let lastCurrent = "";
document.addEventListener("shown", () => {
  const current = all(".node.current")[0];
  if (current && current.id !== lastCurrent) current.scrollIntoView({ block: "nearest", inline: "nearest" });
  lastCurrent = current?.id ?? lastCurrent;
});

document.addEventListener("click", (event) => {
  const node = nodeOf(event.target);
  if (node?.matches(".pausable")) void load(() => ["/trace", { method: "POST", body: new URLSearchParams({ do: "break", at: node.id }) }]);
});

document.addEventListener("keydown", (event) => {
  const button = { s: "step", c: "go" }[event.key];
  if (button && !isTyping(event) && !event.ctrlKey && !event.metaKey) byId(button)?.click();
});
