import { once } from "node:events";
import { type ClientHttp2Session, connect as connectHttp2, type OutgoingHttpHeaders } from "node:http2";
import { connect } from "node:net";
import type { Duplex } from "node:stream";

import { now } from "../clock.js";
import { messageOf } from "../errors.js";
import type { TraceContext } from "../trace.js";
import type { Address } from "./address.js";
import { Call, type CallListener, type Decoder } from "./call.js";
import { Failure } from "./failure.js";
import { LockSocket } from "./lock-socket.js";
import { Multiplexer } from "./multiplexer.js";
import type { Security } from "./security.js";

const WINDOW_BYTES = 1 << 20;
// Leases have heartbeats. Pings find the dead connection under a watch.
const PING_INTERVAL_MS = 10_000;
const PING_TIMEOUT_MS = 5000;

/** What all of a client's connections share. */
export interface Dialing {
  security: Security;
  /** Resolves when the leases that are live at the time of the call have ended. */
  leasesEnded: () => Promise<unknown>;
}

/** An HTTP/2 connection to one broker. It closes once it is retired and its last call has ended. */
export class Connection {
  readonly createdAt = now();
  /** Resolves once the broker has spoken, or with why it never will. No call starts before. */
  readonly dialled: Promise<Failure | undefined>;

  readonly #security: Security;
  readonly #headers: OutgoingHttpHeaders;
  readonly #socket: Duplex;
  #session: ClientHttp2Session | undefined;
  #state: "dialling" | "connected" | "failed" = "dialling";
  #multiplexer: Multiplexer | undefined;
  #pings: NodeJS.Timeout | undefined;
  /** Each channel counts as a call. A multiplexer without any does not. */
  #calls = 0;
  #retired = false;

  /** `ip` is one that a TCP address resolves to. */
  constructor(address: Address, ip: string, { security, leasesEnded }: Dialing) {
    this.#security = security;
    const authority = address.kind === "tcp" ? address.text : "localhost";
    this.#headers = { ":method": "POST", ":authority": authority, "content-type": "application/grpc", te: "trailers" };
    this.#socket =
      address.kind === "unix"
        ? new LockSocket(connect(address.path), leasesEnded)
        : connect({ host: ip, port: address.port, noDelay: true });
    this.dialled = new Promise<void>((resolve, reject) => {
      this.#socket.on("error", reject).on("close", () => reject(new Error("the connection was closed")));
      this.#dial(address).then(resolve, reject);
    }).then(
      () => void (this.#state = "connected"),
      (error: unknown) => {
        this.#state = "failed";
        this.#close();
        return new Failure(messageOf(error));
      },
    );
  }

  /** New calls need another connection. */
  get retired(): boolean {
    return this.#retired;
  }

  /** The dial has failed. */
  get failed(): boolean {
    return this.#state === "failed";
  }

  /** Starts a call, once `dialled` has resolved. */
  call<T>(method: string, decoder: Decoder<T>, listener: CallListener<T>, trace?: TraceContext): Call<T> | Failure {
    try {
      const stream = this.#session?.request({
        ...this.#headers,
        ":path": method,
        ...this.#security.headers(),
        ...trace,
      });
      return stream ? new Call(stream, decoder, listener) : Failure.CUT;
    } catch (error) {
      this.retire();
      return new Failure(messageOf(error));
    }
  }

  /** Where new leases open their channels. */
  multiplexer(): Multiplexer {
    if (!this.#multiplexer || this.#multiplexer.retired) this.#multiplexer = new Multiplexer(this);
    return this.#multiplexer;
  }

  beginCall(): void {
    this.#calls++;
  }

  endCall(): void {
    if (--this.#calls > 0) return;
    // Nobody waits for the dial any more.
    this.#retired ||= this.#state === "dialling";
    if (this.#retired) this.#close();
  }

  retire(): void {
    this.#retired = true;
    if (this.#calls === 0) this.#close();
  }

  async #dial(address: Address): Promise<void> {
    let socket = this.#socket;
    if (address.kind === "tcp") await once(socket, "connect");
    // A broker speaks plain text on a Unix socket even when it has TLS.
    const tls = address.kind === "tcp" && this.#security.tls;
    if (tls) socket = await this.#security.handshake(socket, address.host);
    const session = (this.#session = connectHttp2(tls ? "https://localhost" : "http://localhost", {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: WINDOW_BYTES },
      // In megabytes. Past it Node refuses new calls, and a burst of requests can pass the default of 10.
      maxSessionMemory: 4096,
    }));
    for (const event of ["goaway", "error", "close"]) {
      session.on(event, () => this.#state === "connected" && this.retire());
    }
    await once(session, "remoteSettings");
    session.setLocalWindowSize(WINDOW_BYTES);
    this.#pings = setInterval(() => this.#ping(session), PING_INTERVAL_MS);
  }

  #ping(session: ClientHttp2Session): void {
    if (this.#calls === 0 || session.destroyed || session.closed) return;
    let answered = false;
    session.ping(() => (answered = true));
    // After a pause the answer may lie unread, and sockets are read before immediates run.
    const check = (): unknown => answered || session.destroy(new Error("no answer to a ping"));
    setTimeout(() => setImmediate(check), PING_TIMEOUT_MS);
  }

  #close(): void {
    clearInterval(this.#pings);
    this.#session?.destroy();
    this.#socket.destroy();
  }
}
