// Follows the address and the keyboard, asks the broker again and again, and says how old its answer is.

/** @import { Overview, Reading } from "./api.js" */
import { addressWith, currentView } from "./address.js";
import { ask, Failure, LIVE_SECONDS } from "./api.js";
import { find, show } from "./dom.js";
import { showOverview } from "./overview.js";
import { showQueue, summary } from "./queue.js";
import { counted, duration, userText } from "./words.js";

const REFRESH_MS = 2000;
const TYPING_MS = 150;
// A hidden tab goes on for a while, so that the broker need not read everything again when one comes back.
const HIDDEN_MS = 5 * 60 * 1000;

const search = /** @type {HTMLInputElement} */ (find("#search"));
const awaited = /** @type {HTMLInputElement} */ (find("#awaited"));

let chosen = "";
let hiddenAt = document.hidden ? -Infinity : 0;
let announced = false;
let typing = 0;
let polls = new AbortController();
// For each answer on show, when it was true and what keeps it from being renewed.
/** @type {Map<"overview" | "lock", {trueAt?: number, problem: string}>} */
const answers = new Map();

/** @type {(text: string) => string} */
const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

function showFreshness() {
  const times = [...answers.values()].flatMap((answer) => answer.trueAt ?? []);
  const age = (Date.now() - Math.min(...times)) / 1000;
  const problem = [...answers.values()].find((answer) => answer.problem)?.problem ?? "";
  const state = problem ? "Out of date" : times.length === 0 ? "Loading" : age < LIVE_SECONDS ? "Live" : "Delayed";
  showState(state, problem && sentence(problem));
  show(find("#age"), times.length > 0 && `${duration(Math.max(age, 0))} old`);
}

/** @type {(state: string, problem: string) => void} */
function showState(state, problem) {
  document.body.dataset.state = state;
  show(find("#state"), state);
  find("#problem").hidden = !problem;
  show(find("#problem-text"), problem);
}

/**
 * Tells a screen reader what a new view has, but not of every change after that.
 * @type {(text: string) => void}
 */
function announce(text) {
  if (!announced) show(find("#announcement"), text);
  announced = true;
}

/**
 * Takes everything off the page, as its viewer may no longer see it, and stops asking.
 * @type {(failure: Failure) => void}
 */
function signOut(failure) {
  polls.abort();
  clearInterval(clock);
  clearTimeout(typing);
  window.onhashchange = document.onvisibilitychange = document.onkeydown = null;
  for (const part of ["main", "#partial", "#search", "#skip", "#age", "#names-age", "#announcement"])
    find(part).remove();
  document.title = "lockbroker";
  showState(failure.status === 401 ? "Signed out" : "No access", sentence(failure.message));
  show(find("#sign-in"), failure.status === 401 ? "Sign in again" : "Try again");
  find("#sign-in").hidden = false;
}

/**
 * Asks until the view changes.
 * @type {(path: string, query: Record<string, string>,
 *   take: (answer: any) => void) => Promise<void>}
 */
async function poll(path, query, take) {
  const { signal } = polls;
  while (!signal.aborted && (!document.hidden || Date.now() - hiddenAt < HIDDEN_MS)) {
    const answer = await ask(path, query, signal);
    if (signal.aborted) return;
    take(answer);
    if (signal.aborted) return;
    showFreshness();
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
}

/** @type {(answer: Overview | Failure) => void} */
function takeOverview(answer) {
  if (answer instanceof Failure) {
    if (answer.status === 401 || answer.status === 403) signOut(answer);
    else answers.set("overview", { ...answers.get("overview"), problem: answer.message });
    return;
  }
  answers.set("overview", {
    trueAt: answer.complete ? Date.now() - 1000 * answer.age : undefined,
    problem: answer.problem,
  });
  find("main").hidden = false;
  showOverview(answer);
  if (answer.complete && !chosen)
    announce(`${counted(answer.matches, "lock")}, page ${answer.page} of ${answer.pages}.`);
}

/** @type {(answer: Reading[] | Failure) => void} */
function takeChain(answer) {
  if (!(answer instanceof Failure)) {
    answers.set("lock", { trueAt: Date.now() - 1000 * Math.max(...answer.map(({ age }) => age)), problem: "" });
    showQueue(answer.map(({ lock }) => lock));
    announce(summary(answer[0].lock));
  } else if (answer.status === 401) {
    signOut(answer);
  } else if (answer.status >= 400 && answer.status < 500) {
    answers.delete("lock");
    showQueue([], sentence(answer.message));
    announce(answer.message);
  } else {
    answers.set("lock", { ...answers.get("lock"), problem: answer.message });
  }
}

/** @type {(name: string) => void} */
function choose(name) {
  const before = chosen;
  chosen = name;
  answers.delete("lock");
  showQueue([], "Reading…");
  show(find("#chosen-name"), userText(name));
  document.title = name ? `${find("#chosen-name").textContent} – lockbroker` : "lockbroker";
  find("#chosen").hidden = !name;
  if (name) {
    find("main").hidden = false;
    find("#chosen").focus({ preventScroll: true });
    find("#chosen .heading").scrollIntoView({ block: "nearest" });
  } else if (document.activeElement !== search) {
    const rows = [...document.querySelectorAll("#locks tr, .ranking li")];
    rows
      .find((row) => row.getAttribute("data-key") === before)
      ?.querySelector("a")
      ?.focus();
  }
}

function follow() {
  clearTimeout(typing);
  const { name, ...listing } = currentView();
  if (search.value !== listing.search) search.value = listing.search;
  awaited.checked = listing.awaited !== "";
  if (name !== chosen) choose(name);
  polls.abort();
  polls = new AbortController();
  announced = false;
  poll("api/overview", listing, takeOverview);
  if (name) poll("api/lock", { name }, takeChain);
}

search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    // Where the chosen lock hides the table, a search is for the table.
    const address = addressWith({
      search: search.value,
      page: "1",
      name: find("#listing").checkVisibility() ? chosen : "",
    });
    // Back undoes a search as a whole. A hashchange would come later, and undo what was typed meanwhile.
    history[currentView().search ? "replaceState" : "pushState"](null, "", address);
    follow();
  }, TYPING_MS);
};
awaited.onchange = () => (location.hash = addressWith({ awaited: awaited.checked ? "1" : "", page: "1" }));
find("#close").onclick = () => (location.hash = addressWith({ name: "" }));
find("#skip").onclick = () => find(chosen ? "#chosen" : "#contended-title").focus();
find("#sign-in").onclick = () => location.reload();
find("#pager").onclick = (event) => event.target instanceof HTMLAnchorElement && find("#listing").scrollIntoView();
document.onkeydown = (event) => {
  if (event.key === "Escape" && chosen) {
    event.preventDefault();
    find("#close").click();
  } else if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
    search.select();
  }
};
document.onvisibilitychange = () => {
  hiddenAt = Date.now();
  if (!document.hidden) follow();
};
window.onhashchange = follow;
const clock = setInterval(showFreshness, 250);
follow();
