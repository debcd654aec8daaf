import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect, createSecureContext, type SecureContext, type TLSSocket } from "node:tls";

import { now } from "../clock.js";
import { InvalidError, messageOf } from "../errors.js";
import { type Address, isLocal } from "./address.js";

const TOKEN_MAX_AGE_MS = 1000;

export interface SecuritySettings {
  tls: boolean;
  caFile: string | undefined;
  certFile: string | undefined;
  keyFile: string | undefined;
  tokenFile: string | undefined;
  /** What the token file held at the start. */
  token?: string;
}

/** Reads every file once, so that a mistake shows at the start, and returns the settings with their token. */
export function checkSecurity(settings: SecuritySettings, addresses: readonly Address[]): SecuritySettings {
  const tls = usesTls(settings);
  if (tls) readTlsFiles(settings);
  if (settings.tokenFile === undefined) return settings;
  const remote = tls ? undefined : addresses.find((address) => !isLocal(address));
  if (remote) throw new InvalidError(`a token is not sent in plain text to ${remote.text}: turn TLS on`);
  return { ...settings, token: readToken(settings.tokenFile) };
}

/** TLS and the bearer token. Their files are read again as time goes on, so they can be rotated. */
export class Security {
  readonly tls: boolean;
  readonly #settings: SecuritySettings;
  #token: string | undefined;
  #tokenReadAt = -Infinity;

  constructor(settings: SecuritySettings) {
    this.#settings = settings;
    this.#token = settings.token;
    this.tls = usesTls(settings);
  }

  /** The headers for a call. */
  headers(): { authorization?: string } {
    const { tokenFile } = this.#settings;
    if (tokenFile !== undefined && now() - this.#tokenReadAt >= TOKEN_MAX_AGE_MS) {
      try {
        this.#tokenReadAt = now();
        this.#token = readToken(tokenFile);
      } catch {
        // A file that is being replaced may be empty or gone: the last token stands.
      }
    }
    return this.#token === undefined ? {} : { authorization: `Bearer ${this.#token}` };
  }

  /** Starts TLS on a socket, and checks that the other end is `host`. */
  async handshake(socket: Duplex, host: string): Promise<TLSSocket> {
    const secure = connect({
      socket,
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: readTlsFiles(this.#settings),
      ALPNProtocols: ["h2"],
      rejectUnauthorized: true,
    });
    secure.on("error", (error: Error) => socket.destroy(error));
    await once(secure, "secureConnect");
    return secure;
  }
}

function usesTls({ tls, caFile, certFile, keyFile }: SecuritySettings): boolean {
  return tls || (caFile ?? certFile ?? keyFile) !== undefined;
}

function readTlsFiles({ caFile, certFile, keyFile }: SecuritySettings): SecureContext {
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

function readToken(path: string): string {
  const token = read("token file", path).trim();
  if (!/^[ -~]+$/.test(token)) throw new InvalidError(`token file ${path} must hold one line of printable ASCII`);
  return token;
}

function read(what: string, path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (cause) {
    throw new InvalidError(`${what}: ${messageOf(cause)}`, { cause });
  }
}
