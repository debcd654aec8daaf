// Calls other than a lease's stream. Each goes from broker to broker until one answers.

import { setTimeout as sleep } from "node:timers/promises";

import { unlessAborted } from "../abort.js";
import { now } from "../clock.js";
import type { MessageFns } from "../generated/lockbroker/v1/lock.js";
import type { Log } from "../log.js";
import { backoff, jittered, MAX_TIMER } from "../protocol/timing.js";
import type { TraceContext } from "../trace.js";
import { ANSWER_TIMEOUT_MS, Attempt, type Method } from "../transport/attempt.js";
import type { Brokers } from "../transport/brokers.js";
import type { Endpoint } from "../transport/endpoint.js";
import { Failure, Failures, Refusal } from "../transport/failure.js";
import { keyOf } from "../transport/rank.js";

export interface Context {
  brokers: Brokers;
  log: Log;
  signal: AbortSignal;
  trace: TraceContext | undefined;
}

/** What a call is about, which ranks the brokers. Empty for no lock. */
type Names = string | readonly string[];

/** A call of the lock service. */
export function method<Request, Response>(
  name: string,
  encoder: MessageFns<Request>,
  request: () => Request,
  decoder: MessageFns<Response>,
): Method<Response> {
  return { path: `/lockbroker.v1.LockService/${name}`, request: () => encoder.encode(request()).finish(), decoder };
}

/** Returns the first answer. Unless `repeatable`, a request that may have had an effect is not sent again. */
export function ask<T>(context: Context, name: Names, method: Method<T>, repeatable = true): Promise<T> {
  return first(search(context, name, method, repeatable));
}

/** Tries each broker once at most. */
export async function askOnce<T>(context: Context, name: Names, method: Method<T>): Promise<T> {
  const answer = await first<T | Failures>(round(context, name, method, true));
  if (answer instanceof Failures) throw answer.toRefusal();
  return answer;
}

/** Yields a stream's latest message. Once a broker has answered, it reconnects for as long as it is read. */
export function follow<T>(context: Context, name: string, method: Method<T>): AsyncIterable<T> {
  return search(context, name, { ...method, streams: true }, true);
}

async function first<T>(answers: AsyncGenerator<T, T>): Promise<T> {
  const { value } = await answers.next();
  await answers.return(value);
  return value;
}

/** Until the first answer it tries each broker once, and then again only if one has named a retry delay. */
async function* search<T>(context: Context, name: Names, method: Method<T>, repeatable: boolean): AsyncGenerator<T, T> {
  let giveUpAt = now() + ANSWER_TIMEOUT_MS;
  for (let failedRounds = 0; ; failedRounds++) {
    const failures = yield* round(context, name, method, repeatable, () => {
      giveUpAt = Infinity;
      failedRounds = 0;
    });
    const refusal = failures.toRefusal();
    const { retryAfter } = refusal;
    if (retryAfter > 0 ? now() + retryAfter > giveUpAt : giveUpAt !== Infinity) throw refusal;
    // Half of the time to spare is kept for the next round.
    await pause(context, name, refusal, failedRounds, (retryAfter + giveUpAt - now()) / 2);
  }
}

/** Waits between two rounds. */
export function pause(
  { log, signal }: Context,
  name: Names,
  refusal: Refusal,
  failedRounds: number,
  longest: number,
): Promise<void> {
  const delay = jittered(refusal.retryAfter, Math.random());
  log.retrying(String(name), () => refusal.message);
  return sleep(Math.min(Math.max(backoff(failedRounds, Math.random()), delay), longest, MAX_TIMER), undefined, {
    signal,
  });
}

/** Yields the answers of one broker after another, and returns when all have failed. It throws if one refuses. */
async function* round<T>(
  context: Context,
  name: Names,
  method: Method<T>,
  repeatable: boolean,
  onAnswer?: () => void,
): AsyncGenerator<T, Failures> {
  const { brokers, signal } = context;
  const key = name === "" ? brokers.ownKey : keyOf(name);
  await unlessAborted(Promise.resolve(brokers.resolveIfNeeded()), signal);
  const failures = new Failures();
  for (const tried: Endpoint[] = []; tried.length < brokers.count;) {
    const endpoint = brokers.best(key, tried);
    tried.push(endpoint);
    using attempt = new Attempt(endpoint.beginCall(false), method, context);
    let result = await attempt.next();
    for (; !(result instanceof Failure); result = await attempt.next()) {
      brokers.worked(endpoint);
      onAnswer?.();
      yield result;
    }
    brokers.ended(endpoint, result);
    if (!result.isOutage && !result.isOverload) throw new Refusal(result.toFault());
    failures.add(endpoint.label, result);
    if (!repeatable && attempt.mayHaveArrived && !result.isOverload) throw new Refusal(failures.toFault());
  }
  return failures;
}
