import { onAbort } from "./abort.js";
import { Acquisition } from "./bridge/acquisition.js";
import type { Link } from "./bridge/link.js";
import type { LockRequest } from "./bridge/messages.js";
import { ask } from "./bridge/query.js";
import { now } from "./clock.js";
import { DeadlockError, LockbrokerError, messageOf } from "./errors.js";
import { wrong } from "./input.js";
import { Latch } from "./latch.js";
import { GrantedLease } from "./lease.js";
import type { Caller } from "./scope.js";
import type { ErrorKind, LeadOptions } from "./types.js";

const MIN_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5000;
const FINAL: readonly ErrorKind[] = ["invalid", "denied", "mismatch", "closed"];

/** Campaigns and leads, again and again, until the signal aborts. */
export async function lead(link: Link, caller: Caller, request: LockRequest, options: LeadOptions): Promise<void> {
  const { signal, started, stopped } = options;
  if (typeof started !== "function") throw wrong("started", "a function", started);
  if (stopped !== undefined && typeof stopped !== "function") throw wrong("stopped", "a function", stopped);
  const term: LeadOptions = { signal, stopped, started: (lease) => caller.enclose(lease, request, started) };
  const warn = (what: string, error: unknown): void =>
    link.warn(`election ${JSON.stringify(request[0])}: ${what}: ${messageOf(error)}`);
  let pause = 0;
  let lastFailure: string | undefined;
  while (!signal?.aborted) {
    try {
      if (pause > 0) await ask(link, signal, "sleep", pause * (1 - Math.random() / 2));
      const acquisition = new Acquisition(link, request, caller.scope(request, options), options.onPosition);
      const tokens = await acquisition.granted(signal);
      const since = now();
      await serve(acquisition, tokens, term, warn);
      lastFailure = undefined;
      if (now() - since > MAX_PAUSE_MS) pause = 0;
    } catch (error) {
      if (signal?.aborted) return;
      if (!(error instanceof LockbrokerError) || FINAL.includes(error.kind) || error instanceof DeadlockError)
        throw error;
      if (error.message !== lastFailure) warn("the campaign failed, and will be repeated", error);
      lastFailure = error.message;
    }
    pause = Math.min(Math.max(pause * 2, MIN_PAUSE_MS), MAX_PAUSE_MS);
  }
}

/** One term. The lock is released last, so the next leader starts after this one's `stopped` has returned. */
async function serve(
  acquisition: Acquisition,
  tokens: bigint[],
  { signal, started, stopped }: LeadOptions,
  warn: (what: string, error: unknown) => void,
): Promise<void> {
  const lease = new GrantedLease(acquisition, tokens);
  if (lease.held && !signal?.aborted) {
    const over = new Latch();
    onAbort(lease.signal, over.open);
    const stopListening = onAbort(signal, () => acquisition.stepDown(signal?.reason));
    try {
      await started(lease);
    } catch (error) {
      if (lease.held) warn("stepping down, as started threw", error);
      acquisition.stepDown(error);
    }
    await over.opened;
    stopListening?.();
    try {
      await stopped?.(lease.signal.reason);
    } catch (error) {
      warn("stopped threw", error);
    }
  }
  await Promise.allSettled([lease.release()]);
}
