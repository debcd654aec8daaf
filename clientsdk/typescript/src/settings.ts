import { hostname } from "node:os";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";

import { checkOptions, checkText, checkTtl, wrong } from "./input.js";
import { type Address, parseAddresses } from "./transport/address.js";
import { checkSecurity, type SecuritySettings } from "./transport/security.js";
import type { ClientOptions, Logger } from "./types.js";

const DEFAULT_ADDRESS = "127.0.0.1:5625";
const DEFAULT_TTL_MS = 10_000;
const OPTIONS = [
  "address",
  "ttlMs",
  "owner",
  "tls",
  "caFile",
  "certFile",
  "keyFile",
  "tokenFile",
  "env",
  "lookup",
  "logger",
];

export interface Settings {
  addresses: Address[];
  ttlMs: number;
  owner: string;
  security: SecuritySettings;
  lookup: ClientOptions["lookup"];
  logger: Logger;
}

/** Checks a client's options, and fills the gaps from the environment and the defaults. */
export function readSettings(options: ClientOptions): Settings {
  checkOptions(options, OPTIONS);
  const { env = process.env, ttlMs = DEFAULT_TTL_MS, owner = defaultOwner(), tls = false } = options;
  const { lookup, logger = console } = options;
  if (typeof tls !== "boolean") throw wrong("tls", "true or false", tls);
  if (lookup !== undefined && typeof lookup !== "function") throw wrong("lookup", "a function", lookup);
  if (typeof logger?.warn !== "function") throw wrong("logger", "an object with a warn method", logger);
  const setting = (variable: string, given?: string): string | undefined =>
    [given, env[`LOCKBROKER_${variable}`]?.trim()].find(Boolean);
  const file = (variable: string, given?: string | URL): string | undefined =>
    setting(`${variable}_FILE`, given instanceof URL ? fileURLToPath(given) : given?.toString());

  const { address } = options;
  const list = Array.isArray(address) ? address.join() : setting("ADDR", address?.toString());
  const addresses = parseAddresses(list ?? DEFAULT_ADDRESS);
  const security = {
    tls: parseTls(setting("TLS") ?? "false") || tls,
    caFile: file("CA", options.caFile),
    certFile: file("CERT", options.certFile),
    keyFile: file("KEY", options.keyFile),
    tokenFile: file("TOKEN", options.tokenFile),
  };
  return {
    addresses,
    ttlMs: checkTtl(ttlMs),
    owner: checkText("owner", owner),
    security: checkSecurity(security, addresses),
    lookup,
    logger,
  };
}

function parseTls(text: string): boolean {
  if (/^(true|t|1)$/i.test(text)) return true;
  if (/^(false|f|0)$/i.test(text)) return false;
  throw wrong("LOCKBROKER_TLS", "true or false", text);
}

function defaultOwner(): string {
  // At most 64 bytes of each, which leaves the whole within the API's 256.
  const short = (text: string): string => Buffer.from(text).toString("utf8", 0, 64);
  return `${short(hostname())}/${short(basename(process.argv[1] ?? process.argv0))}/${process.pid}`;
}
