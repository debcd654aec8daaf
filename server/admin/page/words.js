// How names, owners and times read, wherever they are shown.

/** @import { Contender, Lock } from "./api.js" */
/** @import { Content } from "./dom.js" */
import { addressWith, currentView } from "./address.js";
import { LIVE_SECONDS } from "./api.js";
import { element } from "./dom.js";

// What Go's unicode.IsPrint refuses, and so what the command line escapes.
const INVISIBLE = /([^\p{L}\p{M}\p{N}\p{P}\p{S} ])/u;

/** @type {(character: string) => string} */
function escaped(character) {
  const code = character.codePointAt(0) ?? 0;
  if (code >= 7 && code <= 13) return "\\" + "abtnvfr"[code - 7];
  const [letter, digits] = code < 0x80 ? ["x", 2] : code <= 0xffff ? ["u", 4] : ["U", 8];
  return "\\" + letter + code.toString(16).padStart(digits, "0");
}

/**
 * Shows what a user wrote. Escapes stand out, so that none can be forged with a backslash.
 * @type {(text: string) => HTMLElement}
 */
export function userText(text) {
  const parts = text.split(INVISIBLE).map((part, i) => (i % 2 ? element("samp", {}, escaped(part)) : breakable(part)));
  return element("bdi", {}, ...parts.flat());
}

/** @type {(text: string) => Content[]} */
const breakable = (text) => text.split(/(?<=\/)/).flatMap((part, i) => [i > 0 && element("wbr", {}), part]);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(seconds: number) => string} */
export function duration(seconds) {
  const [s, m, h, d] = [seconds % 60, (seconds / 60) % 60, (seconds / 3600) % 24, seconds / 86400].map(Math.floor);
  if (d > 0) return `${d}d ${h}h`;
  if (h > 0) return `${h}h ${m}m`;
  return m > 0 ? `${m}m ${s}s` : `${s}s`;
}

/** @type {(span: string | undefined) => number} */
export const seconds = (span) => parseFloat(span ?? "0");

/** @type {(holder: Contender) => number} */
export const heldFor = (holder) => Math.max(seconds(holder.age) - seconds(holder.waited), 0);

/** @type {(label: string, tone?: string) => HTMLElement} */
export const tag = (label, tone = "") => element("span", { class: `tag ${tone}` }, label);

/** @type {(name: string) => HTMLElement} */
export function lockLink(name) {
  const current = name === currentView().name && "true";
  const href = addressWith({ name });
  return element("a", { href, class: "name", draggable: "false", "aria-current": current }, userText(name));
}

/** @type {(lock: Lock) => Content} */
export function kindTag(lock) {
  if (lock.kind === "KIND_SEMAPHORE") return tag(`${lock.holderCount} of ${lock.permits}`);
  return lock.kind === "KIND_ELECTION" && tag("election");
}

/**
 * A reading that is no longer live may have missed a renewal, so the time left then says when it was true.
 * @type {(contender: Contender, readAgo?: number) => Content[]}
 */
export function who(contender, readAgo = 0) {
  const asOf = readAgo >= LIVE_SECONDS ? `, ${duration(readAgo)} ago` : "";
  const left = contender.expiresIn && `${duration(seconds(contender.expiresIn))} left${asOf}`;
  return [
    contender.owner ? userText(contender.owner) : element("i", { class: "soft" }, "no owner"),
    contender.mode === "MODE_SHARED" && tag("shared"),
    contender.policy === "POLICY_UNFAIR" && tag("unfair"),
    contender.foreign && tag("other library"),
    contender.revoked && tag("revoked", "bad"),
    contender.released && tag("released"),
    left && tag(left, "left"),
  ];
}

/** @type {(name: string) => HTMLElement} */
export const awaitedName = (name) => (name ? lockLink(name) : element("i", {}, "a lock that you may not read"));
