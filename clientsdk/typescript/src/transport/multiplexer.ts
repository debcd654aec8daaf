import { type ClientDuplexStream, connectivityState, type Metadata, type StatusObject } from "@grpc/grpc-js";

import {
  AcquireRequest,
  type AcquireResponse,
  type ChannelRequest,
  type ChannelResponse,
  type LockServiceClient,
  type MultiplexRequest,
  type MultiplexResponse,
} from "../generated/lockbroker/v1/lock.js";
import { Failure } from "./failure.js";

// New leases use a call for only this long, so that they get the latest token, and a load
// balancer's latest choice. The call ends with the last of them.
const LIFE_MS = 1000;
// A batch is sent once it has this much. With the largest request on top it stays under 48 KiB.
const BATCH_BYTES = 12 << 10;
// More than a heartbeat or a release takes.
const SMALL_MESSAGE_BYTES = 24;

/** Is never called from within a method of the multiplexer. */
export interface Receiver {
  onMessage(message: AcquireResponse): void;
  onEnd(failure: Failure): void;
}

/**
 * Carries many leases, a channel each, on one Multiplex call. What they send in one turn of the event
 * loop goes out together, which costs a fraction of a call for each.
 */
export class Multiplexer {
  readonly #channels = new Map<number, Receiver>();
  #lastOpened = 0;
  /** The broker knows of no channel above this. */
  #lastSent = 0;
  #unsent: { channel: number; message: AcquireRequest | undefined }[] = [];
  #call: ClientDuplexStream<MultiplexRequest, MultiplexResponse> | undefined;
  #retired = false;

  constructor(
    private readonly stub: LockServiceClient,
    private readonly metadata: Metadata,
  ) {
    setTimeout(() => this.#retire(), LIFE_MS).unref();
  }

  /** New leases need another multiplexer. */
  get retired(): boolean {
    return this.#retired;
  }

  /** Sends a request on a new channel, and returns the channel's number. */
  open(request: AcquireRequest, receiver: Receiver): number {
    const channel = ++this.#lastOpened;
    this.#channels.set(channel, receiver);
    this.send(channel, request);
    return channel;
  }

  send(channel: number, message: AcquireRequest | undefined): void {
    if (this.#channels.has(channel) && this.#unsent.push({ channel, message }) === 1) setImmediate(this.#flush);
  }

  close(channel: number): void {
    this.send(channel, undefined);
    this.#remove(channel);
  }

  readonly #flush = (): void => {
    if (!this.#call && this.#channels.size > 0) {
      // Messages wait here rather than in gRPC, so that a request that is given up meanwhile is never sent.
      const grpcChannel = this.stub.getChannel();
      const state = grpcChannel.getConnectivityState(true);
      if (state === connectivityState.IDLE || state === connectivityState.CONNECTING) {
        grpcChannel.watchConnectivityState(state, Infinity, () => setImmediate(this.#flush));
        return;
      }
      this.#call = this.#start();
    }
    for (const requests of this.#takeBatches()) this.#call?.write({ requests });
  };

  #takeBatches(): ChannelRequest[][] {
    const batches: ChannelRequest[][] = [];
    const knownUpTo = this.#lastSent;
    let batch: ChannelRequest[] = [];
    let bytes = BATCH_BYTES;
    for (const { channel, message } of this.#unsent) {
      if (channel > knownUpTo && !this.#channels.has(channel)) continue;
      if (bytes >= BATCH_BYTES) {
        batches.push((batch = []));
        bytes = 0;
      }
      bytes += SMALL_MESSAGE_BYTES;
      if (message && channel > this.#lastSent) {
        this.#lastSent = channel;
        bytes += AcquireRequest.encode(message).finish().length;
      }
      batch.push({ channel: BigInt(channel), message, traceparent: "", tracestate: "" });
    }
    this.#unsent = [];
    return batches;
  }

  #start(): ClientDuplexStream<MultiplexRequest, MultiplexResponse> {
    let failure = Failure.DROPPED;
    const call = this.stub.multiplex(this.metadata);
    call.on("data", ({ responses }: MultiplexResponse) => {
      for (const response of responses) this.#deliver(response);
    });
    // The error can overtake messages, and "end" cannot.
    call.on("error", (status: Error & StatusObject) => {
      failure = Failure.ofStatus(status);
      this.#retired = true;
    });
    call.on("end", () => {
      this.#retired = true;
      for (const channel of this.#channels.keys()) this.#remove(channel)?.onEnd(failure);
    });
    return call;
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
