// @ts-check
// Moving about a graph with the arrow keys.

/** @type {(target: EventTarget | null) => HTMLElement | null} */
export const nodeOf = (target) => (target instanceof Element ? target.closest(".node") : null);

/** @type {(selector: string) => HTMLElement[]} */
export const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @type {(event: KeyboardEvent) => boolean} */
export const isTyping = (event) => event.target instanceof Element && event.target.matches("input:not([type=checkbox]), textarea, select");

/** @type {Record<string, [number, number]>} */
const DIRECTIONS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

/** @type {(node: HTMLElement) => [number, number]} */
const middle = (node) => [node.offsetLeft + node.offsetWidth / 2, node.offsetTop + node.offsetHeight / 2];

/** @type {(nodes: HTMLElement[], cost: (x: number, y: number) => number) => HTMLElement | undefined} */
export function cheapest(nodes, cost) {
  const priced = nodes.map((node) => ({ node, price: cost(...middle(node)) })).filter(({ price }) => price < Infinity);
  return priced.toSorted((a, b) => a.price - b.price)[0]?.node;
}

document.addEventListener("keydown", (event) => {
  const [from, direction] = [nodeOf(event.target), DIRECTIONS[event.key]];
  if (!from || !direction || event.altKey) return;
  event.preventDefault();
  const [[fromX, fromY], [dx, dy]] = [middle(from), direction];
  const next = cheapest(all(".node"), (x, y) => {
    const [ahead, aside] = [(x - fromX) * dx + (y - fromY) * dy, Math.abs((x - fromX) * dy) + Math.abs((y - fromY) * dx)];
    return ahead > 1 ? ahead + 3 * aside : Infinity;
  });
  next?.focus();
});
