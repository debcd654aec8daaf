import type { Socket } from "node:net";
import type { Duplex } from "node:stream";

import { CallCredentials, ChannelCredentials, type experimental } from "@grpc/grpc-js";

/**
 * Hands each new socket to `prepare` before gRPC speaks on it. Credentials are the only place where
 * grpc-js shows its sockets. The hook is experimental, so package.json pins the minor version.
 */
export class SocketCredentials extends ChannelCredentials {
  constructor(
    private readonly secure: boolean,
    private readonly prepare: (socket: Socket) => Promise<Duplex>,
  ) {
    super();
  }

  override _isSecure(): boolean {
    return this.secure;
  }

  override _equals(other: ChannelCredentials): boolean {
    return other === this;
  }

  override _createSecureConnector(): experimental.SecureConnector {
    const none = CallCredentials.createEmpty();
    return {
      // node:http2 takes any Duplex.
      connect: async (socket) => ({ socket: (await this.prepare(socket)) as Socket, secure: this.secure }),
      waitForReady: () => Promise.resolve(),
      getCallCredentials: () => none,
      destroy: () => undefined,
    };
  }
}
