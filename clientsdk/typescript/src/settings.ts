import { lookup as dnsLookup } from "node:dns/promises";
import { hostname } from "node:os";
import { basename } from "node:path";

import { checkOptions, checkText, checkTtl, wrong } from "./input.js";
import { type Address, parseAddresses } from "./transport/address.js";
import { Security } from "./transport/security.js";
import type { ClientOptions } from "./types.js";

const DEFAULT_ADDRESS = "127.0.0.1:5625";
const DEFAULT_TTL_MS = 10_000;
const OPTIONS = ["address", "ttlMs", "owner", "tls", "caFile", "certFile", "keyFile", "tokenFile", "env", "lookup"];

export interface Settings {
  addresses: Address[];
  ttlMs: number;
  owner: string;
  security: Security;
  lookup: (host: string) => Promise<string[]>;
}

/** Checks a client's options, and fills the gaps from the environment and the defaults. */
export function readSettings(options: ClientOptions): Settings {
  checkOptions(options, OPTIONS);
  const { env = process.env, ttlMs = DEFAULT_TTL_MS, owner = defaultOwner(), tls = false, lookup = allIps } = options;
  if (typeof tls !== "boolean") throw wrong("tls", "true or false", tls);
  const setting = (variable: string, given?: string): string | undefined =>
    [given, env[`LOCKBROKER_${variable}`]?.trim()].find(Boolean);

  const { address } = options;
  const list = Array.isArray(address) ? address.join() : setting("ADDR", address?.toString());
  const addresses = parseAddresses(list ?? DEFAULT_ADDRESS);
  const security = {
    tls: parseTls(setting("TLS") ?? "false") || tls,
    caFile: setting("CA_FILE", options.caFile),
    certFile: setting("CERT_FILE", options.certFile),
    keyFile: setting("KEY_FILE", options.keyFile),
    tokenFile: setting("TOKEN_FILE", options.tokenFile),
  };
  return {
    addresses,
    ttlMs: checkTtl(ttlMs),
    owner: checkText("owner", owner),
    security: new Security(security, addresses),
    lookup,
  };
}

function parseTls(text: string): boolean {
  if (/^(true|t|1)$/i.test(text)) return true;
  if (/^(false|f|0)$/i.test(text)) return false;
  throw wrong("LOCKBROKER_TLS", "true or false", text);
}

async function allIps(host: string): Promise<string[]> {
  return (await dnsLookup(host, { all: true })).map(({ address }) => address);
}

function defaultOwner(): string {
  // At most 64 bytes of each, which leaves the whole within the API's 256.
  const short = (text: string): string => Buffer.from(text).toString("utf8", 0, 64);
  return `${short(hostname())}/${short(basename(process.argv[1] ?? process.argv0))}/${process.pid}`;
}
