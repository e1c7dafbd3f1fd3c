// @ts-check
// The editor's gestures. Each becomes one request, and the server changes the file.

import { all, cheapest, isTyping, nodeOf } from "./graph.js";
import { byId, fieldsOf, load, mayGoOn, state } from "./page.js";

/** How far the mouse moves before a click becomes a drag, and how far from a circle a drop still counts. */
const [SLACK, REACH] = [5, 110];

const selected = () => all(".node[aria-current]")[0];

/** @type {(fields: URLSearchParams | Record<string, string>, form?: HTMLFormElement) => Promise<void>} */
async function edit(fields, form) {
  if (!mayGoOn(form)) return;
  const body = new URLSearchParams(fields);
  const { file = "", item = "", version = "" } = state();
  // The places in an edit belong to the version that it was made on. Undo and redo have none.
  const request = () => {
    for (const [name, value] of Object.entries({ file, item, version: body.has("at") ? version : (state().version ?? "") })) body.set(name, value);
    return /** @type {[string, RequestInit]} */ (["/edit", { method: "POST", body }]);
  };
  if (await load(request, { form })) (selected() ?? byId("start"))?.focus({ preventScroll: !selected() });
}

/** @type {(id: string) => Promise<boolean>} */
async function select(id) {
  if (id === selected()?.id) return true;
  if (!mayGoOn()) return false;
  const { file = "", item = "" } = state();
  return load(() => [`/edit?${new URLSearchParams({ file, item, at: id })}`]);
}

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!("edit" in form.dataset) || event.defaultPrevented) return;
  event.preventDefault();
  void edit(fieldsOf(form, event.submitter), form);
});

/** @type {{ source: HTMLElement, x: number, y: number, ghost?: HTMLElement } | null} */
let drag = null;
let hasDragged = false;

document.addEventListener("click", async (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const [node, entry, link] = [nodeOf(target), target.closest(".entry"), target.closest("a[data-visit]")];
  const end = /** @type {HTMLOptionElement | undefined} */ (node && event.shiftKey ? all("option[data-node]").find((own) => own.dataset.node === node.id) : undefined);
  if (hasDragged) {
    event.preventDefault();
  } else if (end) {
    end.selected = true;
    byId("fold")?.setAttribute("open", "");
    all("#fold [name=name]")[0]?.focus();
  } else if (node) {
    const byKeyboard = event.detail === 0;
    if ((await select(node.id)) && byKeyboard) {
      ("opening" in node.dataset ? byId("search") : all("#panel :is(input, select, textarea, summary, button)").find((own) => own.checkVisibility() && !own.matches(".switch *")))?.focus();
    }
  } else if (entry instanceof HTMLElement) {
    await edit({ do: "add", at: selected()?.id ?? "end", text: entry.dataset.text ?? "" });
  } else if (link instanceof HTMLAnchorElement && link.pathname === location.pathname) {
    event.preventDefault();
    if (mayGoOn() && (await load(() => [link.href]))) selected()?.focus();
  }
});

/** @type {(event: PointerEvent, source: HTMLElement) => HTMLElement | undefined} */
function dropTarget(event, source) {
  const [graph, under] = [byId("graph"), document.elementFromPoint(event.clientX, event.clientY)];
  const node = nodeOf(under);
  if (!graph || !under?.closest(".canvas") || node === source) return undefined;
  if (source.dataset.drag === "connect") return node && "target" in node.dataset ? node : undefined;
  if (node && ("opening" in node.dataset || "target" in node.dataset)) return node;
  const { left, top } = graph.getBoundingClientRect();
  return cheapest(all("[data-opening]"), (x, y) => {
    const distance = Math.hypot(left + x - event.clientX, top + y - event.clientY);
    return distance < REACH ? distance : Infinity;
  });
}

function endDrag() {
  drag?.ghost?.remove();
  drag = null;
  delete document.body.dataset.dragging;
  for (const node of all(".over")) node.classList.remove("over");
}

document.addEventListener("pointerdown", (event) => {
  const source = /** @type {HTMLElement} */ (event.target).closest("[data-drag]");
  if (source instanceof HTMLElement && event.button === 0) drag = { source, x: event.clientX, y: event.clientY };
});

document.addEventListener("pointermove", (event) => {
  if (!drag || (!drag.ghost && Math.hypot(event.clientX - drag.x, event.clientY - drag.y) < SLACK)) return;
  const { source } = drag;
  const words = source.dataset.drag === "connect" ? "go on at …" : (source.querySelector("b") ?? source).textContent;
  drag.ghost ??= document.body.appendChild(Object.assign(document.createElement("div"), { className: "ghost", textContent: words }));
  Object.assign(drag.ghost.style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
  document.body.dataset.dragging = source.dataset.drag;
  for (const node of all(".over")) node.classList.remove("over");
  dropTarget(event, source)?.classList.add("over");
});

document.addEventListener("pointerup", (event) => {
  const source = drag?.ghost && drag.source;
  const target = source && dropTarget(event, source);
  endDrag();
  // The click that follows belongs to the drag.
  hasDragged = Boolean(source);
  setTimeout(() => (hasDragged = false));
  if (!source || !target) return;
  const gesture = source.dataset.drag ?? "";
  void edit(gesture === "add" ? { do: gesture, at: target.id, text: source.dataset.text ?? "" } : { do: gesture, at: source.id, to: target.id });
});

document.addEventListener("pointercancel", endDrag);

const search = /** @type {HTMLInputElement} */ (byId("search"));
const entries = () => all(".entry:not([hidden])");

function filterPalette() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const group of all("#palette section")) {
    const own = /** @type {HTMLElement[]} */ ([...group.querySelectorAll(".entry")]);
    for (const entry of own) {
      const text = `${group.querySelector("h2")?.textContent} ${entry.ariaLabel?.replace(/^Add /, "")} ${entry.title}`.toLowerCase();
      entry.hidden = !words.every((word) => text.includes(word));
    }
    group.hidden = own.every((entry) => entry.hidden);
  }
}
search.addEventListener("input", filterPalette);
document.addEventListener("shown", filterPalette);

/** The block that is named as the search is, or else the first whose name holds it, or else the first. */
function bestEntry() {
  const [wanted, found] = [search.value.trim().toLowerCase(), entries()];
  const name = (/** @type {HTMLElement} */ entry) => entry.textContent?.toLowerCase() ?? "";
  return found.find((entry) => name(entry) === wanted) ?? found.find((entry) => name(entry).includes(wanted)) ?? found[0];
}

/** @type {(event: KeyboardEvent) => (() => unknown) | undefined} */
function actionOf(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const [node, key, isCommand] = [nodeOf(target), event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  const step = { arrowdown: 1, arrowup: -1 }[key];
  if (key === "escape") return () => (endDrag(), (selected() ?? byId("start"))?.focus());
  if (step && (target === search || target.matches(".entry"))) return () => (entries()[entries().indexOf(target) + step] ?? search).focus();
  if (key === "enter" && target === search) return () => bestEntry()?.click();
  if (isTyping(event)) return undefined;
  if (isCommand && (key === "z" || key === "y")) return () => edit({ do: key === "y" || event.shiftKey ? "redo" : "undo" });
  if (key === "/") return () => (search.focus(), search.select());
  if (node?.id.startsWith("s") && node.id !== "start") {
    if (key === "delete" || key === "backspace") return async () => (await select(node.id)) && byId("delete")?.click();
    if (step && event.altKey) return async () => (await select(node.id)) && byId(step > 0 ? "down" : "up")?.click();
  }
  return undefined;
}

document.addEventListener("keydown", (event) => {
  const action = actionOf(event);
  if (action) event.preventDefault();
  action?.();
});

search.addEventListener("focus", () => search.select());
selected()?.scrollIntoView({ block: "center" });
