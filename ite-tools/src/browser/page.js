// @ts-check

/** @type {Record<string, string>} */
const SELECTORS = {
  "text field":
    "textarea, [contenteditable]:not([contenteditable=false]), input:not([type=checkbox], [type=radio], [type=button], [type=submit], [type=reset], [type=image], [type=hidden])",
  "check box": "input[type=checkbox], [role=checkbox], [role=switch]",
  "radio button": "input[type=radio], [role=radio]",
  "combo box": "select:not([multiple])",
  "list box": "select[multiple], select[size]",
  button: "button, summary, [role=button], input[type=button], input[type=submit], input[type=reset], input[type=image]",
  link: "a[href], [role=link]",
};

/** @type {(text: string | null | undefined) => string} */
const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();

/** A label may end in a colon or a star. @type {(text: string | null | undefined) => string} */
const bare = (text) => tidy(text).replace(/(?<=[^\s:*])[\s:*]+$/, "");

/** @type {(element: Element) => boolean} */
const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

/**
 * `innerText` has what is transparent too.
 * @returns {string}
 */
function seenText() {
  const isOpaque = (/** @type {Element} */ element) => element.checkVisibility({ opacityProperty: true });
  const all = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("body, body *")]);
  const transparent = all.filter((one) => !isOpaque(one) && isShown(one) && one.parentElement && isOpaque(one.parentElement));
  return tidy(transparent.reduce((text, one) => text.replace(tidy(one.innerText), ""), tidy(document.body?.innerText)));
}

/** @type {(control: Element) => HTMLLabelElement[]} */
const labelsOf = (control) => [...(/** @type {HTMLInputElement} */ (control).labels ?? [])];

/**
 * What a person would call a control.
 * @param {HTMLElement} control
 * @param {string} sort
 * @returns {string[]}
 */
function captions(control, sort) {
  const labels = labelsOf(control).map((label) => {
    const copy = /** @type {HTMLElement} */ (label.cloneNode(true));
    copy.querySelectorAll("select, textarea").forEach((inner) => inner.remove());
    return copy.textContent;
  });
  const named = (control.getAttribute("aria-labelledby") ?? "").split(" ").map((id) => document.getElementById(id)?.textContent ?? "");
  const hasText = sort === "button" || sort === "link" || (control.hasAttribute("role") && sort !== "text field");
  const value = control instanceof HTMLInputElement ? control.value || control.type : "";
  const own = hasText ? [control.innerText, value, control.querySelector("img")?.alt] : [];
  const attributes = ["aria-label", "placeholder", "title", "alt"].map((name) => control.getAttribute(name));
  return [...labels, named.join(" "), ...own, ...attributes].map(bare).filter(Boolean);
}

/**
 * Those that the first of the ways to name one finds.
 * @template T
 * @param {T[]} all
 * @param {string} name
 * @param {(one: T) => string[]} captionsOf
 * @param {(one: T) => (string | null)[]} namesOf
 * @returns {T[]}
 */
function called(all, name, captionsOf, namesOf) {
  /** @type {((one: T) => boolean)[]} */
  const ways = [
    (one) => captionsOf(one).includes(bare(name)),
    (one) => namesOf(one).some((own) => own === name && own !== ""),
    (one) => captionsOf(one).some((own) => own.toLowerCase() === bare(name).toLowerCase()),
  ];
  return ways.map((way) => all.filter(way)).find((found) => found.length > 0) ?? [];
}

/**
 * The page, or with a `sort` the controls of that name, and their entries of the name `entry`.
 * @param {string | null} sort
 * @param {string} name
 * @param {string | null} entry
 * @returns {object}
 */
// oxlint-disable-next-line no-unused-vars -- the driver appends the call
function look(sort, name, entry) {
  if (!sort) {
    const fields = [...document.querySelectorAll("input:not([type=password], [type=hidden]), textarea")];
    const typed = fields.map((field) => /** @type {HTMLInputElement} */ (field).value).join(" ");
    const ready = document.readyState !== "loading";
    return { ready, url: location.href, title: document.title, text: seenText(), typed };
  }
  // A styled check box is often hidden behind its label.
  const all = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(SELECTORS[sort])]).filter(
    (control) => isShown(control) || (control.matches("[type=checkbox], [type=radio]") && labelsOf(control).some(isShown)),
  );
  /** @type {(control: HTMLElement) => (string | null)[]} */
  const names = (control) => [control.getAttribute("name"), control.id, sort === "radio button" ? control.getAttribute("value") : null];
  const css = name.startsWith("css:") ? /** @type {HTMLElement[]} */ ([...document.querySelectorAll(name.slice(4))]) : null;
  const found = css?.filter((one) => all.includes(one) || (isShown(one) && (sort === "button" || sort === "link"))) ?? called(all, name, (one) => captions(one, sort), names);
  if (found.length !== 1) {
    return { count: found.length, others: all.slice(0, 12).map((one) => captions(one, sort)[0] ?? names(one).find(Boolean) ?? "") };
  }
  const control = /** @type {HTMLInputElement & HTMLSelectElement} */ (found[0]);
  const options = entry === null ? [] : called([...control.options], entry, (one) => [bare(one.label)], (one) => [one.value]);
  const isDrawn = isShown(control) && getComputedStyle(control).opacity !== "0" && control.offsetWidth > 1;
  return {
    count: 1,
    element: isDrawn ? control : (labelsOf(control).find(isShown) ?? control),
    enabled: !control.matches(":disabled, [readonly], [aria-disabled=true]"),
    checked: control.checked ?? control.getAttribute("aria-checked") === "true",
    filled: control.getAttribute("type") !== "file" && (control.value ?? control.innerText) !== "",
    entries: options.map((one) => ({ element: one, selected: one.selected, enabled: !one.matches(":disabled") })),
  };
}
