// The chosen lock: its holders and waiters.

/** @import { Contender, Lock } from "./api.js" */
import { showChain } from "./chain.js";
import { element, find, show } from "./dom.js";
import { counted, duration, heldFor, seconds, userText, who } from "./words.js";

/**
 * Takes the chosen lock and then those that it waits for, or else none and the reason.
 * @type {(locks: Lock[], reason?: string) => void}
 */
export function showQueue(locks, reason = "") {
  const [lock] = locks;
  showChain(locks);
  show(find("#summary"), lock ? summary(lock) : reason);
  show(
    find("#queue"),
    ...(lock?.holders ?? []).map(holderRow),
    ...(lock?.waiters ?? []).map(waiterRow),
    lock && othersRow(lock),
  );
  const unseen = lock ? lock.holderCount - lock.holders.length : 0;
  show(find("#queue-note"), unseen > 0 && `${counted(unseen, "more holder")} not shown.`);
}

/** @type {(lock: Lock) => string} */
export function summary(lock) {
  if (lock.holderCount + lock.waiterCount === 0) return "Nobody holds or awaits it.";
  const kind = { KIND_SEMAPHORE: `Semaphore of ${lock.permits}: `, KIND_ELECTION: "Election: " }[lock.kind] ?? "";
  return `${kind}${counted(lock.holderCount, "holder")}, ${counted(lock.waiterCount, "waiter")}.`;
}

/** @type {(contender: Contender, place: HTMLElement, details: (string | false)[], ...times: (HTMLElement | false)[]) => HTMLElement} */
function row(contender, place, details, ...times) {
  const about = element(
    "div",
    {},
    ...who(contender),
    contender.value && element("small", {}, "value ", userText(contender.value)),
    ...details.map((detail) => detail && element("small", {}, detail)),
  );
  return element("li", { "data-key": contender.znode }, place, about, element("div", { class: "number" }, ...times));
}

/** @type {(holder: Contender) => HTMLElement} */
function holderRow(holder) {
  const ending = holder.released
    ? "Kept only for its minimum hold"
    : !holder.revoked && "Ends then, unless it is renewed";
  return row(
    holder,
    element("b", { class: "good" }, "holds"),
    [!!holder.expiresIn && ending, !holder.foreign && `token ${holder.fencingToken}`],
    element("span", { class: "held" }, `held ${duration(heldFor(holder))}`),
    seconds(holder.waited) >= 1 && element("small", { class: "waited" }, `waited ${duration(seconds(holder.waited))}`),
  );
}

/** @type {(waiter: Contender, index: number) => HTMLElement} */
function waiterRow(waiter, index) {
  const waiting = element("span", {}, `waiting ${duration(seconds(waiter.age))}`);
  return row(waiter, element("b", { class: "warn" }, `${index + 1}`), [], waiting);
}

/**
 * Stands for the waiters that are counted but not listed, so that the queue adds up.
 * @type {(lock: Lock) => HTMLElement | false}
 */
function othersRow(lock) {
  const others = lock.waiterCount - lock.waiters.length;
  const unfair = [...lock.holders, ...lock.waiters].some((contender) => contender.policy === "POLICY_UNFAIR");
  const why = unfair && element("small", {}, "Unfair waiters wait inside their brokers, in no order.");
  const about = element("div", {}, `${others.toLocaleString()} ${lock.waiters.length > 0 ? "more " : ""}waiting`, why);
  return others > 0 && element("li", { id: "others" }, element("b", { class: "warn" }, "+"), about);
}
