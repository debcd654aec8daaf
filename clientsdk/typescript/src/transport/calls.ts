// Calls other than those for leases. Each goes from broker to broker until one answers.

import { setTimeout as sleep } from "node:timers/promises";

import type { ClientReadableStream, ClientUnaryCall, Metadata, requestCallback, StatusObject } from "@grpc/grpc-js";

import { onAbort, unlessAborted } from "../abort.js";
import type { LockServiceClient } from "../generated/lockbroker/v1/lock.js";
import { Latch } from "../latch.js";
import { isRetryable } from "../protocol/reasons.js";
import { backoff } from "../protocol/timing.js";
import type { Brokers } from "./brokers.js";
import type { Endpoint } from "./endpoint.js";
import { Failure, Failures } from "./failure.js";

// How long one broker has to answer a call, or to send the first state of a watch.
const ANSWER_TIMEOUT_MS = 10_000;

interface Sink<T> {
  answer(value: T): void;
  fail(failure: Failure): void;
}

/** Starts a call that reports to `sink`. */
export type Start<T> = (stub: LockServiceClient, metadata: Metadata, sink: Sink<T>) => ClientUnaryCall;

export function unary<T>(
  call: (stub: LockServiceClient, metadata: Metadata, callback: requestCallback<T>) => ClientUnaryCall,
  judge?: (response: T) => Failure | undefined,
): Start<T> {
  return (stub, metadata, sink) =>
    call(stub, metadata, (error, response) => {
      const failure = error ? Failure.ofStatus(error) : judge?.(response as T);
      if (failure) sink.fail(failure);
      else sink.answer(response as T);
    });
}

export function streaming<T>(call: (stub: LockServiceClient, metadata: Metadata) => ClientReadableStream<T>): Start<T> {
  return (stub, metadata, sink) =>
    call(stub, metadata)
      .on("data", (response: T) => sink.answer(response))
      .on("error", (status: Error & StatusObject) => sink.fail(Failure.ofStatus(status)))
      .on("end", () => sink.fail(Failure.DROPPED));
}

/**
 * Returns the first answer, trying each broker once. Unless `repeatable`, a request that may have
 * arrived is not sent again.
 */
export async function ask<T>(
  brokers: Brokers,
  start: Start<T>,
  signal: AbortSignal | undefined,
  repeatable = true,
): Promise<T> {
  const round = await Round.begin(brokers, signal);
  for (const endpoint of round.endpoints) {
    using attempt = new Attempt(endpoint, start, round.signals);
    const result = await attempt.next();
    if (!(result instanceof Failure)) {
      brokers.preferred = endpoint;
      return result;
    }
    round.failed(endpoint, result);
    if (!repeatable && attempt.mayHaveArrived) break;
  }
  throw round.failures.toError();
}

/** Yields a stream's latest message. Once a broker has answered, it reconnects for as long as it is read. */
export async function* follow<T>(
  brokers: Brokers,
  start: Start<T>,
  signal: AbortSignal | undefined,
): AsyncGenerator<T, void> {
  let reached = false;
  for (let failedRounds = 0; ; failedRounds++) {
    const round = await Round.begin(brokers, signal);
    for (const endpoint of round.endpoints) {
      using attempt = new Attempt(endpoint, start, round.signals);
      let result = await attempt.next();
      if (!(result instanceof Failure)) {
        brokers.preferred = endpoint;
        reached = true;
        failedRounds = 0;
      }
      for (; !(result instanceof Failure); result = await attempt.next()) yield result;
      round.failed(endpoint, result);
    }
    if (!reached) throw round.failures.toError();
    await unlessAborted(sleep(backoff(failedRounds, Math.random())), signal);
  }
}

/** One pass over the brokers, from the one that last worked. */
class Round {
  readonly endpoints: Endpoint[];
  readonly failures = new Failures();

  private constructor(
    private readonly brokers: Brokers,
    readonly signals: AbortSignal[],
  ) {
    const { endpoints, first } = brokers;
    this.endpoints = [...endpoints.slice(first), ...endpoints.slice(0, first)];
  }

  static async begin(brokers: Brokers, signal: AbortSignal | undefined): Promise<Round> {
    await brokers.ready(signal);
    const signals = signal ? [signal, brokers.closing] : [brokers.closing];
    throwIfAnyAborted(signals);
    return new Round(brokers, signals);
  }

  /** Throws if no other broker would do better. */
  failed(endpoint: Endpoint, failure: Failure): void {
    if (!isRetryable(failure.reason)) throw failure.toError();
    this.failures.add(endpoint.label, failure);
    this.brokers.refresh();
  }
}

/** One call to one broker. It keeps only the latest answer, so a slow reader never falls behind. */
class Attempt<T> implements Sink<T>, Disposable {
  #unread: { value: T } | undefined;
  #failure: Failure | undefined;
  #changed = new Latch();
  #timeout: NodeJS.Timeout | undefined;
  #hangUp: (() => void) | undefined;
  readonly #connection: ReturnType<Endpoint["beginCall"]>;

  constructor(
    endpoint: Endpoint,
    start: Start<T>,
    private readonly signals: AbortSignal[],
  ) {
    const connection = (this.#connection = endpoint.beginCall(false));
    if (connection instanceof Failure) {
      this.#failure = connection;
      return;
    }
    const call = start(connection.stub, connection.metadata(), this);
    const stops = signals.map((signal) => onAbort(signal, () => this.fail(Failure.DROPPED)));
    this.#timeout = setTimeout(() => {
      connection.retire();
      this.fail(Failure.SILENT);
    }, ANSWER_TIMEOUT_MS);
    this.#hangUp = () => {
      clearTimeout(this.#timeout);
      for (const stop of stops) stop?.();
      call.cancel();
      connection.endCall();
    };
  }

  get mayHaveArrived(): boolean {
    return !(this.#connection instanceof Failure) && this.#connection.hasConnected;
  }

  /** Returns an unread answer, or else why there will be none. Throws the reason of a signal that aborts. */
  async next(): Promise<T | Failure> {
    for (;;) {
      throwIfAnyAborted(this.signals);
      const unread = this.#unread;
      this.#unread = undefined;
      if (unread) return unread.value;
      if (this.#failure) return this.#failure;
      await (this.#changed = new Latch()).opened;
    }
  }

  answer(value: T): void {
    clearTimeout(this.#timeout);
    this.#unread = { value };
    this.#changed.open();
  }

  fail(failure: Failure): void {
    this.#failure ??= failure;
    this[Symbol.dispose]();
    this.#changed.open();
  }

  [Symbol.dispose](): void {
    const hangUp = this.#hangUp;
    this.#hangUp = undefined;
    hangUp?.();
  }
}

function throwIfAnyAborted(signals: AbortSignal[]): void {
  for (const signal of signals) signal.throwIfAborted();
}
