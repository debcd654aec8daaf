import { type ClientDuplexStream, status as Status, type StatusObject } from "@grpc/grpc-js";

import type { AcquireRequest, AcquireResponse } from "../generated/lockbroker/v1/lock.js";
import type { Connection } from "./connection.js";
import type { Endpoint } from "./endpoint.js";
import { Failure } from "./failure.js";

export interface StreamListener {
  onMessage(stream: AcquireStream, message: AcquireResponse): void;
  onEnd(stream: AcquireStream, failure: Failure): void;
}

/** One Acquire call. Its listener is never called from within one of its methods. */
export class AcquireStream {
  /** Why it is of no more use, if the broker or gRPC has said. */
  failure: Failure | undefined;

  readonly #connection: Connection | undefined;
  readonly #call: ClientDuplexStream<AcquireRequest, AcquireResponse> | undefined;
  #status: StatusObject | undefined;

  constructor(
    readonly number: number,
    readonly endpoint: Endpoint,
    request: AcquireRequest,
    listener: StreamListener,
  ) {
    const connection = endpoint.beginCall(number > 1);
    if (connection instanceof Failure) {
      queueMicrotask(() => listener.onEnd(this, (this.failure = connection)));
      return;
    }
    this.#connection = connection;
    const call = (this.#call = connection.stub.acquire(connection.metadata()));

    // The status follows `released`. Closing between them would reset the stream, and trace as cancelled.
    let released: AcquireResponse | undefined;
    call.on("data", (message: AcquireResponse) => {
      const event = message.event?.$case;
      if (event === "move" || event === "lost") this.failure = Failure.DROPPED;
      if (event === "released") released = message;
      else listener.onMessage(this, message);
    });
    // The status can overtake messages, and "end" cannot.
    call.on("error", ignore);
    call.on("status", (status: StatusObject) => (this.#status = status));
    call.on("end", () => {
      if (released) listener.onMessage(this, released);
      this.failure = this.#status && this.#status.code !== Status.OK ? Failure.of(this.#status) : Failure.DROPPED;
      listener.onEnd(this, this.failure);
    });
    call.write({ ...request, freeOnClose: endpoint.address.kind === "unix" });
  }

  send(message: AcquireRequest): void {
    this.#call?.write(message);
  }

  close(silent: boolean): void {
    if (silent) this.#connection?.retire(); // It may be dead.
    if (this.#status) {
      this.#connection?.endCall();
      return;
    }
    // gRPC writes asynchronously, and cancelling now would drop a last message.
    setImmediate(() => {
      this.#call?.cancel();
      this.#connection?.endCall();
    });
  }
}

function ignore(): void {
  // The same comes as a status.
}
