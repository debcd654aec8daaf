import type { Socket } from "node:net";
import type { Duplex } from "node:stream";

import { type ChannelOptions, connectivityState, type Metadata } from "@grpc/grpc-js";

import { LockServiceClient } from "../generated/lockbroker/v1/lock.js";
import type { Address } from "./address.js";
import { SocketCredentials } from "./credentials.js";
import { LockSocket } from "./lock-socket.js";
import { Multiplexer } from "./multiplexer.js";
import { DIAL_TARGET, dialOptions } from "./resolver.js";
import type { Security } from "./security.js";

const CHANNEL_OPTIONS: ChannelOptions = {
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.enable_http_proxy": 0,
  "grpc.use_local_subchannel_pool": 1,
  // A page of a listing can pass gRPC's default of 4 MiB.
  "grpc.max_receive_message_length": 64 << 20,
  "grpc-node.flow_control_window": 1 << 20,
};

// Leases have heartbeats. This finds the dead connection under a watch.
const TCP_KEEPALIVE: ChannelOptions = { "grpc.keepalive_time_ms": 10_000, "grpc.keepalive_timeout_ms": 5000 };

/** What all of a client's connections share. */
export interface Dialing {
  security: Security;
  /** Resolves when the leases that are live at the time of the call have ended. */
  leasesEnded: () => Promise<unknown>;
}

/** A gRPC channel to one broker. It closes once it is retired and its last call has ended. */
export class Connection {
  readonly stub: LockServiceClient;
  readonly createdAt = performance.now();
  /** If not, no request can have reached the broker. */
  hasConnected = false;

  readonly #address: Address;
  readonly #dialing: Dialing;
  /** Each real socket, by what stands for it towards gRPC. */
  readonly #sockets = new Map<Duplex, Socket>();
  readonly #dials = new AbortController();
  #multiplexer: Multiplexer | undefined;
  /** Each channel counts as a call. A multiplexer without any does not, so it keeps no process alive. */
  #calls = 0;
  #retired = false;

  /** `ip` is one that a TCP address resolves to. */
  constructor(address: Address, ip: string, dialing: Dialing) {
    this.#address = address;
    this.#dialing = dialing;
    const secure = address.kind === "tcp" && dialing.security.tls;
    const credentials = new SocketCredentials(secure, (socket) => this.#prepare(socket));
    this.stub =
      address.kind === "unix"
        ? new LockServiceClient(address.text, credentials, CHANNEL_OPTIONS)
        : new LockServiceClient(DIAL_TARGET, credentials, {
            ...dialOptions({ host: ip, port: address.port, signal: this.#dials.signal }),
            ...CHANNEL_OPTIONS,
            ...TCP_KEEPALIVE,
            "grpc.default_authority": address.text,
          });
  }

  /** New calls need another connection. */
  get retired(): boolean {
    return this.#retired;
  }

  get failed(): boolean {
    return this.stub.getChannel().getConnectivityState(false) === connectivityState.TRANSIENT_FAILURE;
  }

  metadata(): Metadata {
    return this.#dialing.security.metadata();
  }

  /** Where new leases open their channels. */
  multiplexer(): Multiplexer {
    if (!this.#multiplexer || this.#multiplexer.retired)
      this.#multiplexer = new Multiplexer(this.stub, this.metadata());
    return this.#multiplexer;
  }

  beginCall(): void {
    if (this.#calls++ === 0) for (const socket of this.#sockets.values()) socket.ref();
  }

  endCall(): void {
    if (--this.#calls > 0) return;
    for (const socket of this.#sockets.values()) socket.unref();
    // Nobody waits for a dial that has not succeeded, and gRPC would keep at it.
    this.#retired ||= !this.hasConnected;
    if (this.#retired) this.#close();
  }

  retire(): void {
    if (this.#retired) return;
    this.#retired = true;
    if (this.#calls === 0) this.#close();
  }

  #close(): void {
    this.stub.close();
    // gRPC would wait for a broker that may never answer.
    for (const stream of this.#sockets.keys()) stream.destroy();
    this.#dials.abort();
  }

  async #prepare(socket: Socket): Promise<Duplex> {
    const { security, leasesEnded } = this.#dialing;
    const address = this.#address;
    if (this.#calls === 0) {
      if (this.#retired) throw new Error("the connection was closed");
      socket.unref();
    }
    const plain = address.kind === "unix" ? new LockSocket(socket, leasesEnded) : socket;
    this.#sockets.set(plain, socket);
    socket.on("error", () => this.retire());
    plain.on("close", () => {
      socket.unref();
      this.#sockets.delete(plain);
      this.retire();
    });

    // A broker speaks plain text on a Unix socket even when it has TLS.
    const ready = address.kind === "tcp" && security.tls ? await security.handshake(socket, address.host) : plain;
    this.hasConnected = true;
    return ready;
  }
}
