import { type ClientHttp2Stream, constants, type IncomingHttpHeaders } from "node:http2";

import { messageOf } from "../errors.js";
import { Failure } from "./failure.js";

// A message is a byte that says whether it is compressed, four for its length, and then itself.
const PREFIX_BYTES = 5;
// A page of a listing can pass gRPC's usual 4 MiB.
const MAX_MESSAGE_BYTES = 64 << 20;

/** Is never called from within a method of the call, nor after `cancel`. */
export interface CallListener<T> {
  onMessage(message: T): void;
  /** No call is meant to end before its caller has had enough, so even a status of OK is a failure. */
  onEnd(failure: Failure): void;
}

export interface Decoder<T> {
  /** A Failure ends the call. */
  decode(bytes: Uint8Array): T | Failure;
}

/** gRPC on one HTTP/2 stream. */
export class Call<T> {
  #listener: CallListener<T> | undefined;
  #status: Failure | undefined;
  #chunks: Buffer[] = [];
  #bytes = 0;
  /** How many bytes it takes to get any further. */
  #needed = PREFIX_BYTES;

  constructor(
    private readonly stream: ClientHttp2Stream,
    private readonly decoder: Decoder<T>,
    listener: CallListener<T>,
  ) {
    this.#listener = listener;
    stream.on("response", (headers) => this.#onResponse(headers));
    stream.on("trailers", (trailers: IncomingHttpHeaders) => (this.#status = Failure.ofStatus(trailers)));
    stream.on("data", (chunk: Buffer) => this.#onData(chunk));
    stream.on("error", (error: Error) => this.#end(new Failure(error.message)));
    for (const event of ["end", "close"]) stream.on(event, () => this.#end(Failure.CUT));
  }

  /** `last` closes the sending side. */
  write(message: Uint8Array, last = false): void {
    const frame = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
    frame.writeUInt32BE(message.length, frame.writeUInt8(0));
    frame.set(message, PREFIX_BYTES);
    if (last) this.stream.end(frame);
    else if (this.stream.writable) this.stream.write(frame);
  }

  cancel(): void {
    this.#listener = undefined;
    this.stream.close(constants.NGHTTP2_CANCEL);
  }

  #onResponse(headers: IncomingHttpHeaders): void {
    const type = headers["content-type"] ?? "no content type";
    if (headers["grpc-status"] !== undefined) this.#status = Failure.ofStatus(headers);
    else if (!type.startsWith("application/grpc")) {
      this.#end(new Failure(`the answer is not gRPC, but HTTP status ${String(headers[":status"])} with ${type}`));
    }
  }

  #onData(chunk: Buffer): void {
    if (!this.#listener) return;
    this.#chunks.push(chunk);
    if ((this.#bytes += chunk.length) < this.#needed) return;
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    for (;;) {
      this.#needed = PREFIX_BYTES + (rest.length < PREFIX_BYTES ? 0 : rest.readUInt32BE(1));
      if (rest.length < this.#needed) break;
      this.#deliver(rest.subarray(0, this.#needed));
      rest = rest.subarray(this.#needed);
    }
    if (this.#needed > MAX_MESSAGE_BYTES) this.#end(new Failure(`an answer has over ${MAX_MESSAGE_BYTES} bytes`));
    this.#bytes = rest.length;
    this.#chunks = rest.length > 0 ? [rest] : [];
  }

  #deliver(frame: Buffer): void {
    let message: T | Failure;
    try {
      if (frame[0] !== 0) throw new Error("it is compressed");
      message = this.decoder.decode(frame.subarray(PREFIX_BYTES));
    } catch (error) {
      message = new Failure(`an answer cannot be read: ${messageOf(error)}`);
    }
    if (message instanceof Failure) this.#end(message);
    else this.#listener?.onMessage(message);
  }

  #end(failure: Failure): void {
    const listener = this.#listener;
    this.cancel();
    listener?.onEnd(this.#status ?? failure);
  }
}
