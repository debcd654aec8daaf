import type { AcquireRequest, AcquireResponse } from "../generated/lockbroker/v1/lock.js";
import type { TraceContext } from "../trace.js";
import type { Connection } from "./connection.js";
import type { Endpoint } from "./endpoint.js";
import { Failure } from "./failure.js";
import type { Multiplexer, Receiver } from "./multiplexer.js";

export interface StreamListener {
  readonly trace: TraceContext | undefined;
  onMessage(stream: AcquireStream, message: AcquireResponse): void;
  onEnd(stream: AcquireStream, failure: Failure): void;
}

/** One lease's channel to one broker. Its listener is never called from within one of its methods. */
export class AcquireStream implements Receiver {
  /** Why it is of no more use, if the broker or gRPC has said. */
  failure: Failure | undefined;
  /** The first heartbeat that had `shorten_ttl`. */
  shortenedBy: bigint | number = Infinity;

  readonly #route: { connection: Connection; multiplexer: Multiplexer; channel: number } | undefined;

  constructor(
    readonly number: number,
    readonly endpoint: Endpoint,
    request: AcquireRequest,
    private readonly listener: StreamListener,
  ) {
    const connection = endpoint.beginCall(number > 1);
    if (connection instanceof Failure) {
      queueMicrotask(() => this.onEnd(connection));
      return;
    }
    const multiplexer = connection.multiplexer();
    const channel = multiplexer.open(
      { ...request, freeOnClose: endpoint.address.kind === "unix" },
      this,
      listener.trace,
    );
    this.#route = { connection, multiplexer, channel };
  }

  send(message: AcquireRequest): void {
    if (message.shortenTtl && message.heartbeat < this.shortenedBy) this.shortenedBy = message.heartbeat;
    this.#route?.multiplexer.send(this.#route.channel, message);
  }

  close(silent: boolean): void {
    if (!this.#route) return;
    const { connection, multiplexer, channel } = this.#route;
    multiplexer.close(channel);
    if (silent) connection.retire(); // It may be dead.
    connection.endCall();
  }

  onMessage(message: AcquireResponse): void {
    const { event } = message;
    if (event?.$case === "move") this.failure = Failure.MOVED;
    if (event?.$case === "lost") this.failure = new Failure("it dropped the request", event.value.reason);
    this.listener.onMessage(this, message);
  }

  onEnd(failure: Failure): void {
    this.failure = failure;
    this.listener.onEnd(this, failure);
  }
}
