// The picture of who waits for whom: a column of locks, and an arrow from each holder to the lock that it awaits.

/** @import { Contender, Lock, Wait } from "./api.js" */
import { element, find, show } from "./dom.js";
import { awaitedName, counted, duration, heldFor, lockLink, seconds, who } from "./words.js";

/** @typedef {{from: string, to: string, inCycle: boolean}} Arrow */

const LANE = 9;
const LANES = 4;
const HEAD = 5;

const figure = find("#chain");
/** @type {Arrow[]} */
let arrows = [];

/** @type {(lock: Lock) => string[]} */
const awaitedBy = (lock) => lock.holders.flatMap((holder) => holder.waitsFor.map((wait) => wait.name));

/**
 * Returns the names that a lock's holders wait for, directly or not, depth first and with the lock itself ahead.
 * @type {(name: string, byName: Map<string, Lock>, reached?: Set<string>) => Set<string>}
 */
function reach(name, byName, reached = new Set()) {
  const lock = byName.get(name);
  if (lock && !reached.has(name)) {
    reached.add(name);
    for (const next of awaitedBy(lock)) reach(next, byName, reached);
  }
  return reached;
}

/** @type {(locks: Lock[]) => void} */
export function showChain(locks) {
  figure.hidden = locks.length === 0 || awaitedBy(locks[0]).length === 0;
  const byName = new Map(locks.map((lock) => [lock.name, lock]));
  const chain = figure.hidden ? [] : [...reach(locks[0].name, byName)].flatMap((name) => byName.get(name) ?? []);
  arrows = chain.flatMap((lock) =>
    [...new Set(awaitedBy(lock))]
      .filter((to) => byName.has(to))
      .map((to) => ({ from: lock.name, to, inCycle: reach(to, byName).has(lock.name) })),
  );
  const cyclic = new Set(arrows.filter((arrow) => arrow.inCycle).map((arrow) => arrow.from));
  const cutShort = chain.some((lock) => awaitedBy(lock).some((name) => name && !byName.has(name)));
  figure.classList.toggle("cycle", cyclic.size > 0);
  show(
    find("#chain figcaption"),
    element(
      "b",
      {},
      cyclic.size > 0 ? `A cycle of waits, through ${counted(cyclic.size, "lock")}` : "The chain of waits",
    ),
    cutShort && element("small", {}, "It goes on. Choose the last name to follow it further."),
  );
  show(find("#chain ol"), ...chain.map((lock) => card(lock, cyclic.has(lock.name))));
  draw();
}

/** @type {(lock: Lock, inCycle: boolean) => HTMLElement} */
function card(lock, inCycle) {
  const waiting = lock.holders.filter((holder) => holder.waitsFor.length > 0);
  const shown = (waiting.length > 0 ? waiting : lock.holders).slice(0, 3);
  const others = lock.holderCount - shown.length;
  const isEnd = waiting.length === 0;
  return element(
    "li",
    { "data-key": lock.name, class: inCycle ? "cycle" : isEnd && "end" },
    element(
      "p",
      {},
      lockLink(lock.name),
      element("span", { class: "number soft" }, `${lock.waiterCount.toLocaleString()} waiting`),
    ),
    ...shown.map(holderLines),
    others > 0 && element("small", {}, `and ${counted(others, "more holder")}`),
    isEnd &&
      element("small", {}, lock.holderCount > 0 ? "No wait of its own is known: look here first." : "Free by now."),
  );
}

/** @type {(holder: Contender) => HTMLElement} */
function holderLines(holder) {
  /** @type {(wait: Wait) => HTMLElement} */
  const line = (wait) => element("small", {}, `has waited ${duration(seconds(wait.age))} for `, awaitedName(wait.name));
  const held = element("span", { class: "soft" }, `held ${duration(heldFor(holder))} by `);
  return element("div", { "data-key": holder.znode }, held, ...who(holder), ...holder.waitsFor.map(line));
}

// An arrow to the next lock goes straight down. Any other goes round by a lane in the margin.
function draw() {
  const cards = new Map([...figure.querySelectorAll("li")].map((li) => [li.dataset.key, li]));
  let detours = 0;
  const paths = arrows.map(({ from, to, inCycle }) => {
    const [a, b] = [from, to].map((name) => /** @type {HTMLElement} */ (cards.get(name)));
    const [left, bottom] = [a.offsetLeft, a.offsetTop + a.offsetHeight];
    let outline = `M${left + 24} ${bottom}V${b.offsetTop - 1}m${-HEAD} ${-HEAD - 1}l${HEAD} ${HEAD + 1}l${HEAD} ${-HEAD - 1}`;
    if (a.nextElementSibling !== b) {
      const lane = left - 2 * LANE - LANE * (detours++ % LANES);
      const [start, end] = [bottom - 16, b.offsetTop + 18];
      const bend = Math.sign(end - start) * 8;
      outline =
        `M${left} ${start}H${lane + 8}q-8 0 -8 ${bend}V${end - bend}q0 ${bend} 8 ${bend}H${left - 1}` +
        `m${-HEAD - 1} ${-HEAD}l${HEAD + 1} ${HEAD}l${-HEAD - 1} ${HEAD}`;
    }
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("d", outline);
    path.classList.toggle("cycle", inCycle);
    return path;
  });
  find("#chain svg").replaceChildren(...paths);
  // A new margin resizes the list, which draws again.
  figure.style.setProperty("--margin", `${detours && LANE * (1 + Math.min(detours, LANES))}px`);
}

new ResizeObserver(draw).observe(find("#chain ol"));
