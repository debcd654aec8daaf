import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect, createSecureContext, type SecureContext, type TLSSocket } from "node:tls";

import { Metadata } from "@grpc/grpc-js";

import { InvalidError, messageOf } from "../errors.js";
import { type Address, isLocal } from "./address.js";

const TOKEN_MAX_AGE_MS = 1000;

export interface SecuritySettings {
  tls: boolean;
  caFile: string | undefined;
  certFile: string | undefined;
  keyFile: string | undefined;
  tokenFile: string | undefined;
}

/** TLS and the bearer token. Their files are read again as time goes on, so they can be rotated. */
export class Security {
  readonly tls: boolean;
  readonly #settings: SecuritySettings;
  readonly #metadata = new Metadata();
  #tokenReadAt = 0;

  /** Reads every file once, so that a mistake shows at the start. */
  constructor(settings: SecuritySettings, addresses: readonly Address[]) {
    this.#settings = settings;
    this.tls = settings.tls || (settings.caFile ?? settings.certFile ?? settings.keyFile) !== undefined;
    if (this.tls) this.#readTlsFiles();
    if (settings.tokenFile === undefined) return;
    const remote = this.tls ? undefined : addresses.find((address) => !isLocal(address));
    if (remote) throw new InvalidError(`a token is not sent in plain text to ${remote.text}: turn TLS on`);
    this.#readToken(settings.tokenFile);
  }

  /** The headers for a call. */
  metadata(): Metadata {
    const { tokenFile } = this.#settings;
    if (tokenFile !== undefined && performance.now() - this.#tokenReadAt >= TOKEN_MAX_AGE_MS) {
      try {
        this.#readToken(tokenFile);
      } catch {
        // A file that is being replaced may be empty or gone: the last token stands.
      }
    }
    return this.#metadata.clone();
  }

  /** Starts TLS on a socket, and checks that the other end is `host`. */
  async handshake(socket: Duplex, host: string): Promise<TLSSocket> {
    const secure = connect({
      socket,
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: this.#readTlsFiles(),
      ALPNProtocols: ["h2"],
      rejectUnauthorized: true,
    });
    // gRPC may drop the socket without ever listening for its errors.
    secure.on("error", () => socket.destroy());
    await once(secure, "secureConnect");
    return secure;
  }

  #readTlsFiles(): SecureContext {
    const { caFile, certFile, keyFile } = this.#settings;
    if ((certFile === undefined) !== (keyFile === undefined)) {
      throw new InvalidError("a certificate file and a key file must be given together");
    }
    const ca = caFile && read("CA file", caFile);
    if (ca?.includes("-----BEGIN CERTIFICATE-----") === false) {
      throw new InvalidError(`CA file ${caFile} holds no PEM certificate`);
    }
    const cert = certFile && read("certificate file", certFile);
    const key = keyFile && read("key file", keyFile);
    try {
      if (cert === "" || key === "") throw new Error("a file is empty");
      return createSecureContext({ ca, cert, key, minVersion: "TLSv1.2" });
    } catch (cause) {
      throw new InvalidError(`certificate ${certFile} with key ${keyFile}: ${messageOf(cause)}`, { cause });
    }
  }

  #readToken(path: string): void {
    this.#tokenReadAt = performance.now();
    const token = read("token file", path).trim();
    if (!/^[ -~]+$/.test(token)) throw new InvalidError(`token file ${path} must hold one line of printable ASCII`);
    this.#metadata.set("authorization", `Bearer ${token}`);
  }
}

function read(what: string, path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (cause) {
    throw new InvalidError(`${what}: ${messageOf(cause)}`, { cause });
  }
}
