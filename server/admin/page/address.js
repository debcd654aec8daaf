// The page's address says all that it shows, so links, Back and reloads work.

const DEFAULTS = { search: "", sort: "name", awaited: "", page: "1", name: "" };

/** @typedef {typeof DEFAULTS} View */

/** @type {() => View} */
export function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  return /** @type {View} */ (
    Object.fromEntries(Object.entries(DEFAULTS).map(([key, otherwise]) => [key, given.get(key) || otherwise]))
  );
}

/** @type {(changes: Partial<View>) => string} */
export function addressWith(changes) {
  const settings = Object.entries({ ...currentView(), ...changes }).filter(
    ([key, value]) => value !== DEFAULTS[/** @type {keyof View} */ (key)],
  );
  return "#" + new URLSearchParams(settings).toString().replaceAll("%2F", "/");
}
