/* global document, location, history */

/**
 * The API's Contender and LockState, in protobuf's JSON form.
 * @typedef {{owner: string, mode: string, policy: string, fencingToken: string, age: string,
 *   value: string, revoked: boolean, foreign: boolean}} Contender
 * @typedef {{name: string, kind: string, permits: number, holders: Contender[], waiters: Contender[],
 *   holderCount: number, waiterCount: number}} Lock
 * @typedef {{version: string, locks: Lock[], partial: boolean}} Overview
 */

const REFRESH_MS = 2000;
const TYPING_MS = 250;
const TIMEOUT_MS = 15000;
// A page rests this many times as long as its last refresh took, so a costly one comes rarely.
const REST_FACTOR = 10;
const LONGEST_REST_MS = 15000;
const MOST_CONTENDED = 5;

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const filter = /** @type {HTMLInputElement} */ (byId("filter"));

const bookmark = new URLSearchParams(location.hash.slice(1));
filter.value = bookmark.get("prefix") ?? "";
let selected = bookmark.get("name") ?? "";
let timer = 0;
let underWay = new AbortController();

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * Shows what a user wrote, with control and direction characters spelled out.
 * @type {(text: string) => HTMLElement}
 */
function userText(text) {
  const spelled = text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"),
  );
  return element("bdi", "", spelled);
}

/** @type {(...labels: (string | false)[]) => HTMLElement[]} */
function tags(...labels) {
  return labels.flatMap((label) => (label ? element("span", label === "revoked" ? "tag revoked" : "tag", label) : []));
}

/** @type {(seconds: number) => string} */
function duration(seconds) {
  const [s, m, h, d] = [seconds % 60, (seconds / 60) % 60, (seconds / 3600) % 24, seconds / 86400].map(Math.floor);
  if (d > 0) return `${d}d ${h}h`;
  if (h > 0) return `${h}h ${m}m`;
  return m > 0 ? `${m}m ${s}s` : `${s}s`;
}

/** @type {(contenders: Contender[]) => string} */
function oldest(contenders) {
  return contenders.length > 0 ? duration(Math.max(...contenders.map((c) => parseFloat(c.age)))) : "–";
}

/** @type {(contender: Contender) => HTMLElement[]} */
function who(contender) {
  return [
    contender.owner ? userText(contender.owner) : element("small", "", "no owner"),
    ...tags(
      contender.mode === "MODE_SHARED" && "shared",
      contender.policy === "POLICY_UNFAIR" && "unfair",
      contender.foreign && "other library",
      contender.revoked && "revoked",
    ),
  ];
}

/** @type {(lock: Lock) => HTMLElement} */
function nameButton(lock) {
  const button = element("button", "", userText(lock.name));
  button.dataset.name = lock.name;
  button.onclick = () => {
    selected = lock.name === selected ? "" : lock.name;
    refreshIn(0);
  };
  return button;
}

/** @type {(lock: Lock) => HTMLElement} */
function lockRow(lock) {
  const kind = tags(
    lock.kind === "KIND_ELECTION" && "election",
    lock.kind === "KIND_SEMAPHORE" && `${lock.holderCount} of ${lock.permits}`,
  );
  const others = tags(lock.holderCount > 1 && `+${lock.holderCount - 1}`);
  return element(
    "tr",
    lock.name === selected ? "selected" : "",
    element("td", "", nameButton(lock), ...kind),
    element("td", "", ...lock.holders.slice(0, 1).flatMap(who), ...others),
    element("td", "number", oldest(lock.holders)),
    element("td", "number waits", lock.waiterCount > 0 ? lock.waiterCount.toLocaleString() : ""),
  );
}

/** @type {(lock: Lock, longest: number) => HTMLElement} */
function contendedRow(lock, longest) {
  const bar = element("span", "bar");
  bar.style.width = `${(100 * lock.waiterCount) / longest}%`;
  const count = element("span", "number", `${lock.waiterCount.toLocaleString()} waiting`);
  return element("li", "", nameButton(lock), count, bar);
}

/** @type {(contender: Contender, place: HTMLElement) => HTMLElement} */
function queueRow(contender, place) {
  const about = element("div", "", ...who(contender));
  if (contender.value) about.append(element("small", "", "value ", userText(contender.value)));
  if (place.className === "holds" && !contender.foreign) {
    about.append(element("small", "", `token ${contender.fencingToken}`));
  }
  return element("li", "", place, about, element("span", "number", oldest([contender])));
}

/**
 * Leaves rows that have not changed alone, so that selected text stays, and keeps the focus.
 * @type {(id: string, rows: HTMLElement[]) => void}
 */
function showRows(id, rows) {
  const list = byId(id);
  const focused = /** @type {HTMLElement | null} */ (list.querySelector(":focus"))?.dataset.name;
  rows.forEach((row, i) => (list.children[i] ? patch(list.children[i], row) : list.append(row)));
  while (list.children.length > rows.length) list.lastElementChild?.remove();
  for (const button of list.querySelectorAll("button")) {
    if (button.dataset.name === focused) button.focus({ preventScroll: true });
  }
}

/** @type {(shown: Element, wanted: Element) => void} */
function patch(shown, wanted) {
  shown.className = wanted.className;
  [...wanted.children].forEach((cell, i) => {
    if (!cell.isEqualNode(shown.children[i])) shown.children[i].replaceWith(cell);
  });
}

/** @type {(overview: Overview) => void} */
function showOverview({ version, locks, partial }) {
  /** @type {(id: string, count: (lock: Lock) => number) => void} */
  const showTotal = (id, count) => {
    byId(id).textContent = locks.reduce((sum, lock) => sum + count(lock), 0).toLocaleString() + (partial ? "+" : "");
  };
  showTotal("names", () => 1);
  showTotal("holders", (lock) => lock.holderCount);
  showTotal("waiters", (lock) => lock.waiterCount);
  byId("oldest").textContent = oldest(locks.flatMap((lock) => lock.holders));
  byId("version").textContent = version;
  byId("partial").hidden = !partial;
  byId("no-locks").hidden = locks.length > 0 || partial;
  showRows("locks", locks.map(lockRow));

  const contended = locks.filter((lock) => lock.waiterCount > 0).sort((a, b) => b.waiterCount - a.waiterCount);
  byId("no-waiters").hidden = contended.length > 0;
  showRows(
    "contended",
    contended.slice(0, MOST_CONTENDED).map((lock) => contendedRow(lock, contended[0].waiterCount)),
  );
}

/** @type {(lock: Lock) => string} */
function queueNote(lock) {
  const unseen = lock.holderCount + lock.waiterCount - lock.holders.length - lock.waiters.length;
  if (unseen > 0) return `And ${unseen.toLocaleString()} more.`;
  if (lock.holderCount === 0) return "Nobody holds or awaits it.";
  const unfair = [...lock.holders, ...lock.waiters].some((contender) => contender.policy === "POLICY_UNFAIR");
  return unfair ? "A broker's unfair waiters show as one at most." : "";
}

/** @type {(lock: Lock | undefined, note: string) => void} */
function showQueue(lock, note) {
  byId("selected").replaceChildren(...(selected ? [userText(selected)] : []));
  byId("queue-note").textContent = note;
  showRows("queue", [
    ...(lock?.holders ?? []).map((holder) => queueRow(holder, element("span", "holds", "holds"))),
    ...(lock?.waiters ?? []).map((waiter, i) => queueRow(waiter, element("span", "waits", `${i + 1}`))),
  ]);
}

/** @type {(problem: string) => void} */
function showProblem(problem) {
  document.body.classList.toggle("stale", problem !== "");
  byId("state").textContent = problem ? "Out of date" : "Live";
  byId("problem").textContent = problem;
  byId("problem").hidden = problem === "";
}

/** @type {(path: string, query: Record<string, string>, signal: AbortSignal) => Promise<any>} */
async function ask(path, query, signal) {
  // Unlike the page's own address, this one never has a password in it, which fetch would refuse.
  const url = new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {(error: unknown) => string} */
function explain(error) {
  return error instanceof Error && error.name === "Error" ? error.message : "The broker does not answer.";
}

/** @type {(signal: AbortSignal) => Promise<void>} */
async function refresh(signal) {
  const started = performance.now();
  const [overview, lock] = await Promise.allSettled([
    ask("api/overview", { prefix: filter.value }, signal),
    selected ? ask("api/lock", { name: selected }, signal) : undefined,
  ]);
  if (signal.aborted) return;
  const rest = Math.min(REST_FACTOR * (performance.now() - started), LONGEST_REST_MS);
  refreshIn(Math.max(REFRESH_MS, rest));

  showProblem(overview.status === "rejected" ? explain(overview.reason) : "");
  if (overview.status === "fulfilled") showOverview(overview.value);
  if (lock.status === "rejected") showQueue(undefined, explain(lock.reason));
  else showQueue(lock.value, lock.value ? queueNote(lock.value) : "Choose a name to see its holders and waiters.");
}

/** @type {(delay: number) => void} */
function refreshIn(delay) {
  const settings = Object.entries({ prefix: filter.value, name: selected }).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(settings)}`);
  clearTimeout(timer);
  underWay.abort();
  underWay = new AbortController();
  if (!document.hidden) timer = setTimeout(refresh, delay, underWay.signal);
}

filter.oninput = () => refreshIn(TYPING_MS);
document.onvisibilitychange = () => refreshIn(0);
refreshIn(0);
