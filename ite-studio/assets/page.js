// @ts-check
// What all pages share. The server renders everything; this fetches a page and swaps the regions that differ.

/** @type {(id: string) => HTMLElement | null} */
export const byId = (id) => document.getElementById(id);

/** What the server says of the page: its `data-` attributes. */
export const state = () => byId("state")?.dataset ?? {};

/** A region is replaced when this differs. One that names its shape keeps what was typed into it. The graph is always patched. */
const likeness = (/** @type {HTMLElement} */ region) => region.dataset.region || (region.id === "graph" ? Symbol() : region.outerHTML);

/** @type {(root: Document) => HTMLElement[]} */
const regions = (root) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll("[data-region]")]);

/** Each region as the server last sent it. */
const sent = new Map(regions(document).map((region) => [region.id, likeness(region)]));

/** @type {(message: string) => void} */
function complain(message) {
  const toast = byId("toast");
  toast?.querySelector("pre")?.replaceChildren(message.trim());
  toast?.toggleAttribute("hidden", !message);
}

/** @type {(control: Element) => boolean} */
function isChanged(control) {
  if (control instanceof HTMLSelectElement) return control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected));
  if (control instanceof HTMLInputElement && control.type === "checkbox") return control.checked !== control.defaultChecked;
  return (control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement) && control.value !== control.defaultValue;
}

/** The forms with changes that have not been sent. */
const unsaved = () => [...document.forms].filter((form) => "guarded" in form.dataset && [...form.elements].some(isChanged));

/**
 * Whether something else can be done without losing what was typed. If not, this says so.
 * @type {(except?: HTMLFormElement) => boolean}
 */
export function mayGoOn(except) {
  const form = unsaved().find((own) => own !== except);
  const button = form?.querySelector("button:not([type=reset])");
  if (button) complain(`What you typed is not saved yet. Press “${button.textContent}” or “${form?.querySelector("[type=reset]")?.textContent}” first.`);
  return !form;
}

/** @type {(a: Element, b: Element) => boolean} */
const isAlike = (a, b) => a.tagName === b.tagName && (a.tagName === "svg" || (a.textContent === b.textContent && a.childElementCount === b.childElementCount));

/**
 * Makes `old` look like `wanted`, and keeps the children at both ends that only differ in their attributes.
 * In a long graph, that spares most of the browser's work.
 * @type {(old: Element, wanted: Element) => void}
 */
function patch(old, wanted) {
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const name of wanted.getAttributeNames()) {
    const value = wanted.getAttribute(name) ?? "";
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!old.matches("#graph, svg")) return;
  const [has, wants] = [[...old.children], [...wanted.children]];
  const most = Math.min(has.length, wants.length);
  let [head, tail] = [0, 0];
  for (; head < most && isAlike(has[head], wants[head]); head++) patch(has[head], wants[head]);
  for (; head + tail < most && isAlike(has[has.length - 1 - tail], wants[wants.length - 1 - tail]); tail++) patch(has[has.length - 1 - tail], wants[wants.length - 1 - tail]);
  for (const child of wants.slice(head, wants.length - tail)) old.insertBefore(child, has[has.length - tail] ?? null);
  for (const child of has.slice(head, has.length - tail)) child.remove();
}

/**
 * @param {string} html
 * @param {boolean} spareUnsaved
 */
export function show(html, spareUnsaved = false) {
  const focused = document.activeElement;
  const changed = regions(new DOMParser().parseFromString(html, "text/html")).filter((region) => sent.get(region.id) !== likeness(region));
  if (spareUnsaved && unsaved().some((form) => changed.some((region) => byId(region.id)?.contains(form)))) {
    complain("The file has changed outside this page. Copy what you typed, and press Discard to see the new version.");
    return;
  }
  const scrolled = [...document.querySelectorAll("aside[data-region], [data-region] textarea[id]")].map(({ id, scrollTop }) => ({ id, scrollTop }));
  for (const region of changed) {
    const old = byId(region.id);
    if (!old) continue;
    sent.set(region.id, likeness(region));
    if (region.id === "graph") patch(old, region);
    else old.replaceWith(region);
  }
  for (const { id, scrollTop } of scrolled) byId(id)?.scrollTo({ top: scrollTop });
  if (focused && !focused.isConnected) byId(focused.id)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("shown"));
}

let queue = Promise.resolve(true);

/**
 * Shows the page that a request leads to. Requests go one at a time, so each is made from the page that the last has left.
 * @param {() => [string, RequestInit?]} request
 * @param {{ form?: HTMLFormElement, isQuiet?: boolean, keepsAddress?: boolean }} options
 * @returns {Promise<boolean>} whether it was done
 */
export function load(request, { form, isQuiet = false, keepsAddress = false } = {}) {
  const attempt = async () => {
    const response = await fetch(...request());
    const [text, url] = [await response.text(), new URL(response.url)];
    if (response.status === 401) location.reload();
    if (!response.ok) throw new Error(text);
    form?.reset();
    if (form?.hasAttribute("data-leaves") || url.pathname !== location.pathname || sent.size === 0) {
      location.assign(url);
      return true;
    }
    if (!isQuiet) complain("");
    if (!keepsAddress) history.replaceState(null, "", url);
    show(text, isQuiet);
    return true;
  };
  queue = queue.then(attempt).catch((/** @type {Error} */ error) => {
    complain(error instanceof TypeError ? "The studio does not answer." : error.message);
    return false;
  });
  return queue;
}

/** @type {(form: HTMLFormElement, submitter?: HTMLElement | null) => URLSearchParams} */
export const fieldsOf = (form, submitter) => new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const question = event.submitter?.dataset.confirm;
  if (!mayGoOn(form) || (question && !confirm(question))) {
    event.preventDefault();
  } else if ("send" in form.dataset) {
    event.preventDefault();
    const body = fieldsOf(form, event.submitter);
    void load(() => [form.getAttribute("action") ?? "", { method: "POST", body }], { form });
  }
});

/** A live form shows what it would make. */
const preview = (/** @type {HTMLFormElement} */ form) => load(() => [`${location.pathname}?${fieldsOf(form)}`], { keepsAddress: true });

document.addEventListener("input", (event) => {
  const form = /** @type {HTMLInputElement} */ (event.target).form;
  if (form && "live" in form.dataset) void preview(form);
});

document.addEventListener("change", (event) => {
  const form = /** @type {HTMLInputElement} */ (event.target).form;
  if (form && "live" in form.dataset) void preview(form);
  if (form && "auto" in form.dataset) form.requestSubmit();
});

byId("toast")?.querySelector("button")?.addEventListener("click", () => complain(""));
document.addEventListener("keydown", (event) => event.key === "Escape" && complain(""));
addEventListener("beforeunload", (event) => {
  if (unsaved().length > 0) event.preventDefault();
});
document.addEventListener("reset", () => complain(""));

/** Follows the files when they change outside the studio. */
async function watch() {
  const stamp = document.hidden ? null : await fetch("/stamp").then((response) => (response.ok ? response.text() : null), () => null);
  await queue;
  if (stamp && stamp !== state().stamp) {
    const form = /** @type {HTMLFormElement | null} */ (document.querySelector("[data-live]"));
    // The selection only holds for the version that it was made in.
    const again = () => `${location.pathname}?${new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), at: document.querySelector(".node[aria-current]")?.id ?? "", version: state().version ?? "" })}`;
    const isDone = await (form ? preview(form) : load(() => [again()], { isQuiet: true, keepsAddress: true }));
    if (!isDone) state().stamp = stamp;
  }
  setTimeout(watch, 700);
}
if (state().stamp) setTimeout(watch, 700);

const source = /** @type {HTMLTextAreaElement | null} */ (byId("source"));
const line = Number(new URLSearchParams(location.search).get("line"));
if (source && line > 0) {
  const lines = source.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  source.setSelectionRange(start, start);
  source.focus();
  source.scrollTop = (source.scrollHeight * (line - 5)) / lines.length;
}
