// What the broker answers, and how to ask it.

/**
 * The API's Wait, Contender and LockState, in protobuf's JSON form.
 * @typedef {{name: string, age: string}} Wait
 * @typedef {{owner: string, mode: string, policy: string, fencingToken: string, age: string, waited?: string,
 *   value: string, revoked: boolean, foreign: boolean, znode: string, expiresIn?: string, released: boolean,
 *   waitsFor: Wait[]}} Contender
 * @typedef {{name: string, kind: string, permits: number, holders: Contender[], waiters: Contender[],
 *   holderCount: number, waiterCount: number}} Lock
 */

/**
 * Times are in seconds. server/survey/view.go describes the fields.
 * @typedef {{lock: Lock, age: number}} Reading
 * @typedef {{version: string, age: number, namesAge: number, complete: boolean, progress: number, problem: string,
 *   tooMany: boolean, refused: boolean, names: number, holders: number, waiters: number, matches: number,
 *   page: number, pages: number, pageSize: number, locks: Reading[], contended: Reading[],
 *   longest: Reading[]}} Overview
 */

/** How old a reading can be while all goes well. */
export const LIVE_SECONDS = 4;
const TIMEOUT_MS = 15000;

/** An answer other than the one asked for. Its status is 0 if none came. */
export class Failure extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(path: string, query: Record<string, string>, signal: AbortSignal) => Promise<any>} */
export async function ask(path, query, signal) {
  // Unlike the page's own address, this one never has a password in it, which fetch would refuse.
  const url = new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  try {
    const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) });
    return response.ok ? await response.json() : new Failure(response.status, (await response.text()).trim());
  } catch {
    return new Failure(0, "the broker does not answer");
  }
}
