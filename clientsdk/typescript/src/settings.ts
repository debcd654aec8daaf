import { hostname } from "node:os";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { threadId } from "node:worker_threads";

import { checkFlag, checkOptions, checkText, checkTtl, wrong } from "./input.js";
import { type Address, parseAddresses } from "./transport/address.js";
import { checkSecurity, type SecuritySettings } from "./transport/security.js";
import type { ClientOptions, Logger } from "./types.js";

const DEFAULT_ADDRESS = "127.0.0.1:5625";
const DEFAULT_TTL_MS = 10_000;
// Before Node 24, an AsyncLocalStorage puts a hook on every promise in the process.
const CONTEXTS_ARE_FREE = Number.parseInt(process.versions.node) >= 24;
const OPTIONS = [
  "address",
  "ttlMs",
  "owner",
  "failOnDeadlock",
  "followScopes",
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
  /** The same for clients that have the same addresses. */
  brokerSet: string;
  ttlMs: number;
  ownerOf(task: number): string;
  failOnDeadlock: boolean;
  followScopes: boolean;
  security: SecuritySettings;
  lookup: ClientOptions["lookup"];
  logger: Logger;
}

/** Checks a client's options, and fills the gaps from the environment and the defaults. */
export function readSettings(options: ClientOptions): Settings {
  checkOptions(options, OPTIONS);
  const { env = process.env, ttlMs = DEFAULT_TTL_MS, owner, tls = false } = options;
  const { lookup, logger = console } = options;
  const { failOnDeadlock = false, followScopes = failOnDeadlock || CONTEXTS_ARE_FREE } = options;
  checkFlag("tls", tls);
  if (owner !== undefined) checkText("owner", owner);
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
    brokerSet: [...new Set(addresses.map(({ text }) => text))].sort().join(),
    ttlMs: checkTtl(ttlMs),
    ownerOf: owner === undefined ? defaultOwner() : () => owner,
    failOnDeadlock: checkFlag("failOnDeadlock", failOnDeadlock),
    followScopes: checkFlag("followScopes", followScopes),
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

function defaultOwner(): Settings["ownerOf"] {
  // At most 64 bytes of each, which leaves the whole within the API's 256.
  const short = (text: string): string => Buffer.from(text).toString("utf8", 0, 64);
  const program = `${short(hostname())}/${short(basename(process.argv[1] ?? process.argv0))}/${process.pid}`;
  const prefix = `${program}/${threadId > 0 ? `thread-${threadId}-` : ""}task-`;
  return (task) => prefix + task;
}
