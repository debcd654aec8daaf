import type { Socket } from "node:net";
import { Duplex } from "node:stream";

/**
 * Stands between HTTP/2 and a Unix socket whose closing frees locks. HTTP/2 closes connections for
 * reasons of its own, such as a GOAWAY, so the real close waits for every lease that may have used it.
 */
export class LockSocket extends Duplex {
  readonly #socket: Socket;
  readonly #leasesEnded: () => Promise<unknown>;

  /** `leasesEnded` resolves when the leases that are live at the time of the call have ended. */
  constructor(socket: Socket, leasesEnded: () => Promise<unknown>) {
    super();
    this.#socket = socket;
    this.#leasesEnded = leasesEnded;
    // Reading never pauses: HTTP/2 bounds what can arrive, and the broker's hang-up must be seen.
    socket.on("data", (chunk) => this.push(chunk));
    socket.on("error", (error) => this.destroy(error));
    socket.on("close", () => this.destroy());
  }

  override _read(): void {
    // Data is pushed as it comes.
  }

  override _writev(chunks: { chunk: Buffer }[], callback: () => void): void {
    // A failed write closes the socket, which is how it is reported.
    this.#socket.write(Buffer.concat(chunks.map(({ chunk }) => chunk)), () => callback());
  }

  /** The end is not passed on, as the broker would take that for a close. */
  override _final(callback: () => void): void {
    callback();
  }

  override _destroy(error: Error | null, callback: (error: Error | null) => void): void {
    const socket = this.#socket;
    // Until the broker has spoken, no request is sent.
    if (socket.destroyed || socket.bytesRead === 0) socket.destroy();
    else void this.#leasesEnded().then(() => socket.destroy());
    callback(error);
  }
}
