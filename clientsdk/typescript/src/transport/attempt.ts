import { onAbort } from "../abort.js";
import { Latch } from "../latch.js";
import { MAX_TIMER } from "../protocol/timing.js";
import type { TraceContext } from "../trace.js";
import type { Call, CallListener, Decoder } from "./call.js";
import type { Connection } from "./connection.js";
import { Failure } from "./failure.js";

/** How long one broker has to answer a call, or to send the first state of a watch. */
export const ANSWER_TIMEOUT_MS = 10_000;

export interface Method<T> {
  path: string;
  /** Is called for each broker, just before the request is sent to it. */
  request(): Uint8Array;
  decoder: Decoder<T>;
  /** It has many answers. */
  streams?: boolean;
  /** The first release of the broker lacks it. */
  isRecent?: boolean;
  /** How long the next broker has to answer, in place of ANSWER_TIMEOUT_MS. */
  patience?(): number;
  /** How much longer it has once the request has been sent, as it may wait for a lock. */
  wait?(): number;
  /** Hears how each call ended whose request was sent. */
  onEnd?(failure: Failure): void;
}

/** One call to one broker. It keeps only the latest answer, so a slow reader never falls behind. */
export class Attempt<T> implements CallListener<T>, Disposable {
  #call: Call<T> | undefined;
  #unread: { value: T } | undefined;
  #failure: Failure | undefined;
  #changed = new Latch();
  #timeout: NodeJS.Timeout | undefined;
  #hangUp: (() => void) | undefined;

  /** It ends the call that has been begun on the connection. */
  constructor(
    connection: Connection | Failure,
    private readonly method: Method<T>,
    private readonly context: { signal: AbortSignal; trace?: TraceContext | undefined },
  ) {
    if (connection instanceof Failure) {
      this.#failure = connection;
      return;
    }
    const stop = onAbort(context.signal, () => this.onEnd(Failure.DROPPED));
    this.#allow(connection, 0);
    this.#hangUp = () => {
      clearTimeout(this.#timeout);
      stop?.();
      this.#call?.cancel();
      connection.endCall();
    };
    void this.#send(connection);
  }

  get mayHaveArrived(): boolean {
    return this.#call !== undefined;
  }

  /** Returns an unread answer, or else why there will be none. Throws if the signal aborts. */
  async next(): Promise<T | Failure> {
    for (;;) {
      this.context.signal.throwIfAborted();
      const unread = this.#unread;
      this.#unread = undefined;
      if (unread) return unread.value;
      if (this.#failure) return this.#failure;
      await (this.#changed = new Latch()).opened;
    }
  }

  onMessage(value: T): void {
    this.#unread = { value };
    // A single answer waits for its status, or hanging up would cancel the call.
    if (!this.method.streams) return;
    clearTimeout(this.#timeout);
    this.#changed.open();
  }

  onEnd(failure: Failure): void {
    this.#failure ??= failure === Failure.UNIMPLEMENTED && this.method.isRecent ? Failure.TOO_OLD : failure;
    if (this.mayHaveArrived) this.method.onEnd?.(this.#failure);
    this[Symbol.dispose]();
    this.#changed.open();
  }

  [Symbol.dispose](): void {
    const hangUp = this.#hangUp;
    this.#hangUp = undefined;
    hangUp?.();
  }

  async #send(connection: Connection): Promise<void> {
    const failure = await connection.dialled;
    if (!this.#hangUp) return;
    const call = failure ?? connection.call(this.method.path, this.method.decoder, this, this.context.trace);
    if (call instanceof Failure) return this.onEnd(call);
    this.#call = call;
    if (this.method.wait) this.#allow(connection, this.method.wait());
    call.write(this.method.request(), true);
  }

  /** Through a long wait, it is the connection's pings that find a dead broker. */
  #allow(connection: Connection, wait: number): void {
    const onSilence = (): void => {
      connection.retire();
      this.onEnd(Failure.SILENT);
    };
    clearTimeout(this.#timeout);
    this.#timeout = setTimeout(onSilence, Math.min(wait + (this.method.patience?.() ?? ANSWER_TIMEOUT_MS), MAX_TIMER));
  }
}
