// @ts-check

const tests = [...document.querySelectorAll("details")];
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));

/**
 * Fills in a test's details from the pack that stands after it.
 * @param {HTMLDetailsElement} test
 * @returns {Promise<void>}
 */
async function unpack(test) {
  const body = test.appendChild(document.createElement("div"));
  let fromEnd = 0;
  /** @type {Element | null} */
  let pack = test;
  for (; pack && pack.tagName !== "SCRIPT"; pack = pack.nextElementSibling) {
    fromEnd -= 1;
  }
  const bytes = Uint8Array.from(atob(pack?.textContent ?? ""), (letter) => letter.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  /** @type {string[]} */
  const details = await new Response(text).json();
  body.innerHTML = details.at(fromEnd) ?? "";
}

/** @returns {void} */
function filter() {
  const boxes = [...document.querySelectorAll("input")];
  const hidden = boxes.filter((box) => box.type === "checkbox" && !box.checked).map((box) => box.value);
  const words = search.value.toLowerCase().split(" ");
  for (const test of tests) {
    const title = test.querySelector("span")?.textContent?.toLowerCase() ?? "";
    test.hidden = hidden.includes(test.className) || !words.every((word) => title.includes(word));
  }
}

document.querySelector("nav")?.addEventListener("input", filter);
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target instanceof HTMLDetailsElement && target.children.length === 1) {
      void unpack(target);
    }
  },
  true,
);
