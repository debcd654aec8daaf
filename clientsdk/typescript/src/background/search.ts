// Calls other than those for leases. Each goes from broker to broker until one answers.

import { setTimeout as sleep } from "node:timers/promises";

import { unlessAborted } from "../abort.js";
import { now } from "../clock.js";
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

/** Returns the first answer. Unless `repeatable`, a request that may have had an effect is not sent again. */
export async function ask<T>(context: Context, name: string, method: Method<T>, repeatable = true): Promise<T> {
  const answers = search(context, name, method, repeatable);
  const { value } = await answers.next();
  await answers.return(value);
  return value;
}

/** Yields a stream's latest message. Once a broker has answered, it reconnects for as long as it is read. */
export function follow<T>(context: Context, name: string, method: Method<T>): AsyncIterable<T> {
  return search(context, name, { ...method, streams: true }, true);
}

/** Until the first answer it tries each broker once, and then again only if one has named a retry delay. */
async function* search<T>(
  context: Context,
  name: string,
  method: Method<T>,
  repeatable: boolean,
): AsyncGenerator<T, T> {
  const { brokers, log, signal } = context;
  const key = name === "" ? brokers.ownKey : keyOf(name);
  let giveUpAt = now() + ANSWER_TIMEOUT_MS;
  for (let failedRounds = 0; ; failedRounds++) {
    await unlessAborted(Promise.resolve(brokers.resolveIfNeeded()), signal);
    const failures = new Failures();
    for (const tried: Endpoint[] = []; tried.length < brokers.count;) {
      const endpoint = brokers.best(key, tried);
      tried.push(endpoint);
      using attempt = new Attempt(endpoint.beginCall(false), method, context);
      let result = await attempt.next();
      for (; !(result instanceof Failure); result = await attempt.next()) {
        brokers.worked(endpoint);
        giveUpAt = Infinity;
        failedRounds = 0;
        yield result;
      }
      brokers.ended(endpoint, result);
      if (!result.isOutage && !result.isOverload) throw new Refusal(result.toFault());
      failures.add(endpoint.label, result);
      if (!repeatable && attempt.mayHaveArrived && !result.isOverload) throw new Refusal(failures.toFault());
    }
    const { overload } = failures;
    if (!overload && giveUpAt !== Infinity) throw new Refusal(failures.toFault());
    if (overload && now() + overload.retryAfter > giveUpAt) throw new Refusal(overload.toFault());
    const pause = Math.max(backoff(failedRounds, Math.random()), jittered(overload?.retryAfter ?? 0, Math.random()));
    // Half of the time to spare is kept for the next round.
    const longest = ((overload?.retryAfter ?? 0) + giveUpAt - now()) / 2;
    log.retrying(name, () => failures.toString());
    await sleep(Math.min(pause, longest, MAX_TIMER), undefined, { signal });
  }
}
