// The totals, the table of locks and the two rankings.

/** @import { Lock, Overview, Reading } from "./api.js" */
/** @import { Content } from "./dom.js" */
import { addressWith, currentView } from "./address.js";
import { LIVE_SECONDS } from "./api.js";
import { element, find, show } from "./dom.js";
import { awaitedName, counted, duration, heldFor, kindTag, lockLink, seconds, tag, who } from "./words.js";

/** @type {(lock: Lock | undefined) => string} */
const longestHold = (lock) => (lock?.holders[0] ? duration(heldFor(lock.holders[0])) : "–");

/** @type {(overview: Overview) => boolean} */
const isWhole = (overview) => overview.complete && !overview.tooMany && !overview.refused;

/** @type {(overview: Overview) => void} */
export function showOverview(overview) {
  show(find("#version"), overview.version);
  const namesLag = overview.namesAge - overview.age > LIVE_SECONDS;
  show(find("#names-age"), namesLag && `· new names up to ${duration(overview.namesAge)} late`);
  showGaps(overview);
  showTotals(overview);
  showTable(overview);
  showRanking(overview, "contended", "Nobody is waiting", (lock) => [
    lock.waiterCount,
    `${lock.waiterCount.toLocaleString()} waiting`,
  ]);
  showRanking(overview, "longest", "Nothing is held", (lock) => [heldFor(lock.holders[0]), longestHold(lock)]);
}

/** @type {(overview: Overview) => void} */
function showGaps({ complete, progress, tooMany, refused }) {
  const percent = `${Math.floor(100 * progress)}%`;
  const gaps = [
    !complete && `Reading the locks: ${percent}. Until that is done, every figure counts only those read so far.`,
    complete && progress < 1 && `Reading the locks again, after a break in the connection to ZooKeeper: ${percent}.`,
    tooMany && "There are more names than this page can follow, so some may be missing. Use lockbroker list.",
    refused && "ZooKeeper refuses to list some directories, so their locks are missing.",
  ].flatMap((text) => (text ? element("p", {}, text) : []));
  show(find("#partial"), ...gaps, progress < 1 && element("progress", { value: `${progress}`, "aria-hidden": "true" }));
  find("#partial").hidden = gaps.length === 0;
}

/** @type {(overview: Overview) => void} */
function showTotals(overview) {
  /** @type {(id: string, title: string, figure: string, alarming?: boolean) => HTMLElement} */
  const total = (id, title, figure, alarming = false) =>
    element(
      "div",
      {},
      element("dt", {}, title),
      element("dd", { id, class: alarming && "warn" }, !isWhole(overview) && element("small", {}, "at least "), figure),
    );
  show(
    find("#totals"),
    total("names", "Locks", overview.names.toLocaleString()),
    total("holders", "Holders", overview.holders.toLocaleString()),
    total("waiters", "Waiters", overview.waiters.toLocaleString(), overview.waiters > 0),
    total("oldest", "Oldest holder", longestHold(overview.longest[0]?.lock)),
  );
}

/** @type {(overview: Overview) => void} */
function showTable(overview) {
  const { search, awaited } = currentView();
  const { matches, locks, names } = overview;
  show(
    find("thead"),
    element(
      "tr",
      {},
      sortHeader("name", "Name", "ascending"),
      element("th", { scope: "col" }, "Held by"),
      sortHeader("age", "Held for", "descending"),
      sortHeader("waiters", "Waiters", "descending"),
    ),
  );
  show(find("#locks"), ...locks.map(lockRow));
  show(find("#count"), search.trim() || awaited ? `${matches.toLocaleString()} of ${counted(names, "lock")}` : "");
  const nothing = search.trim() ? "No lock matches" : awaited ? "Nobody is waiting" : "Nothing is held";
  show(
    find("#no-locks"),
    matches === 0 && (isWhole(overview) ? `${nothing}.` : `${nothing}, among the locks that have been read.`),
    ...(matches === 0 && search.trim() && !isWhole(overview) ? [" Look up ", lockLink(search.trim())] : []),
  );
  show(find("#pager"), ...(overview.pages > 1 ? pager(overview) : []));
}

/** @type {(sort: string, title: string, direction: string) => HTMLElement} */
function sortHeader(sort, title, direction) {
  return element(
    "th",
    { scope: "col", class: sort !== "name" && "number", "aria-sort": currentView().sort === sort && direction },
    element("a", { id: `by-${sort}`, href: addressWith({ sort, page: "1" }) }, title),
  );
}

/** @type {(reading: Reading) => HTMLElement} */
function lockRow({ lock, age }) {
  const [holder] = lock.holders;
  const [waiter] = lock.waiters;
  const [wait] = holder?.waitsFor ?? [];
  return element(
    "tr",
    { "data-key": lock.name },
    element("td", {}, lockLink(lock.name), kindTag(lock)),
    element(
      "td",
      {},
      ...(holder ? who(holder, age) : []),
      lock.holderCount > 1 && tag(`+${(lock.holderCount - 1).toLocaleString()}`),
      wait && element("small", {}, "waits for ", awaitedName(wait.name)),
    ),
    element("td", { class: "number held" }, longestHold(lock)),
    element(
      "td",
      { class: "number" },
      lock.waiterCount > 0 && element("b", { class: "warn" }, lock.waiterCount.toLocaleString()),
      waiter &&
        element("span", { class: "soft", title: "The first one's wait" }, ` for ${duration(seconds(waiter.age))}`),
    ),
  );
}

/** @type {(overview: Overview) => Content[]} */
function pager({ page, pages, pageSize, matches, locks }) {
  /** @type {(label: string, to: number) => HTMLElement} */
  const step = (label, to) => {
    const leads = to !== page && to >= 1 && to <= pages;
    return element("a", { id: label.toLowerCase(), href: leads && addressWith({ page: `${to}` }) }, label);
  };
  const before = (page - 1) * pageSize;
  const [first, last, all] = [before + 1, before + locks.length, matches].map((n) => n.toLocaleString());
  const range = element("span", { class: "soft" }, `${first}–${last} of ${all}`);
  return [range, step("First", 1), step("Previous", page - 1), step("Next", page + 1), step("Last", pages)];
}

/**
 * @type {(overview: Overview, id: "contended" | "longest", nothing: string,
 *   measure: (lock: Lock) => [number, string]) => void}
 */
function showRanking(overview, id, nothing, measure) {
  const locks = overview[id].map(({ lock }) => lock);
  const rows = locks.map((lock) => {
    const [value, label] = measure(lock);
    const bar = element("progress", { value: `${value / (measure(locks[0])[0] || 1)}`, "aria-hidden": "true" });
    return element(
      "li",
      { "data-key": lock.name },
      lockLink(lock.name),
      element("span", { class: "number" }, label),
      bar,
    );
  });
  show(find(`#${id}`), ...rows);
  const partly =
    rows.length > 0 ? "Among the locks that have been read." : `${nothing}, among the locks that have been read.`;
  show(find(`#${id}-note`), isWhole(overview) ? rows.length === 0 && `${nothing}.` : partly);
}
