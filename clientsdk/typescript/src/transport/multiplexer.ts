import {
  type AcquireRequest,
  type AcquireResponse,
  type ChannelRequest,
  type ChannelResponse,
  MultiplexRequest,
  MultiplexResponse,
} from "../generated/lockbroker/v1/lock.js";
import type { TraceContext } from "../trace.js";
import type { Call, CallListener } from "./call.js";
import type { Connection } from "./connection.js";
import { Failure } from "./failure.js";

const METHOD = "/lockbroker.v1.LockService/Multiplex";

// New leases use a call for only this long, so that they get the latest token, and a load
// balancer's latest choice. The call ends with the last of them.
const LIFE_MS = 1000;
// So many usual requests fit in a batch. Larger ones have it split.
const BATCH_MESSAGES = 256;
const MAX_BATCH_BYTES = 48 << 10;

interface Unsent {
  channel: number;
  message: AcquireRequest | undefined;
  trace: TraceContext | undefined;
}

/** Is never called from within a method of the multiplexer. */
export interface Receiver {
  onMessage(message: AcquireResponse): void;
  onEnd(failure: Failure): void;
}

/**
 * Carries many leases, a channel each, on one Multiplex call. What they send in one turn of the event
 * loop goes out together, which costs a fraction of a call for each.
 */
export class Multiplexer implements CallListener<MultiplexResponse> {
  readonly #channels = new Map<number, Receiver>();
  #lastOpened = 0;
  /** The broker knows of no channel above this. */
  #lastSent = 0;
  /** Messages wait here for the dial, so that a request that is given up meanwhile is never sent. */
  #unsent: Unsent[] = [];
  #call: Call<MultiplexResponse> | undefined;
  #retired = false;

  constructor(connection: Pick<Connection, "dialled" | "call">) {
    setTimeout(() => this.#retire(), LIFE_MS);
    void connection.dialled.then((failure) => {
      const call = failure ?? connection.call(METHOD, MultiplexResponse, this);
      if (call instanceof Failure) return this.onEnd(call);
      this.#call = call;
      this.#flush();
      this.#cancelIfUnused();
    });
  }

  /** New leases need another multiplexer. */
  get retired(): boolean {
    return this.#retired;
  }

  /** Sends a request on a new channel, and returns the channel's number. */
  open(request: AcquireRequest, receiver: Receiver, trace?: TraceContext): number {
    const channel = ++this.#lastOpened;
    this.#channels.set(channel, receiver);
    this.send(channel, request, trace);
    return channel;
  }

  send(channel: number, message: AcquireRequest | undefined, trace?: TraceContext): void {
    if (this.#channels.has(channel) && this.#unsent.push({ channel, message, trace }) === 1) setImmediate(this.#flush);
  }

  close(channel: number): void {
    this.send(channel, undefined);
    this.#remove(channel);
  }

  onMessage({ responses }: MultiplexResponse): void {
    for (const response of responses) this.#deliver(response);
  }

  onEnd(failure: Failure): void {
    this.#retired = true;
    for (const channel of this.#channels.keys()) this.#remove(channel)?.onEnd(failure);
  }

  readonly #flush = (): void => {
    if (!this.#call) return;
    const knownUpTo = this.#lastSent;
    const wanted = this.#unsent.filter(({ channel }) => channel <= knownUpTo || this.#channels.has(channel));
    this.#unsent = [];
    const requests = wanted.map(({ channel, message, trace }): ChannelRequest => {
      this.#lastSent = Math.max(this.#lastSent, channel);
      const { traceparent = "", tracestate = "" } = trace ?? {};
      return { channel: BigInt(channel), message, traceparent, tracestate };
    });
    for (let i = 0; i < requests.length; i += BATCH_MESSAGES) this.#write(requests.slice(i, i + BATCH_MESSAGES));
  };

  #write(requests: ChannelRequest[]): void {
    const bytes = MultiplexRequest.encode({ requests }).finish();
    if (bytes.length < MAX_BATCH_BYTES || requests.length === 1) return this.#call?.write(bytes);
    const half = requests.length >> 1;
    this.#write(requests.slice(0, half));
    this.#write(requests.slice(half));
  }

  #deliver({ channel, message, failure }: ChannelResponse): void {
    const number = Number(channel);
    if (failure) {
      this.#remove(number)?.onEnd(Failure.ofChannel(failure));
    } else if (message?.event?.$case === "released") {
      const receiver = this.#remove(number);
      receiver?.onMessage(message);
      receiver?.onEnd(Failure.DROPPED);
    } else if (message) {
      this.#channels.get(number)?.onMessage(message);
    }
  }

  #remove(channel: number): Receiver | undefined {
    const receiver = this.#channels.get(channel);
    if (this.#channels.delete(channel)) this.#cancelIfUnused();
    return receiver;
  }

  #retire(): void {
    this.#retired = true;
    this.#cancelIfUnused();
  }

  #cancelIfUnused(): void {
    if (!this.#retired || this.#channels.size > 0) return;
    this.#call?.cancel();
    this.#call = undefined;
  }
}
