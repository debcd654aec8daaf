import { BlockList, isIP, isIPv6 } from "node:net";

import { InvalidError } from "../errors.js";

/** A broker's address. `text` is its plain form, which parses to the same. */
export type Address = { text: string } & ({ kind: "unix"; path: string } | { kind: "tcp"; host: string; port: number });

// Linux's sun_path has 108 bytes, with a final NUL.
const MAX_SOCKET_PATH = 107;
const FORMS = "write host:port or unix:///path";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** Reads comma-separated addresses. It skips empty entries and repeats. */
export function parseAddresses(list: string): Address[] {
  const entries = list.split(",").map((entry) => entry.trim());
  const addresses = entries.filter((entry) => entry !== "").map(parse);
  if (addresses.length === 0) throw new InvalidError(`no address given: ${FORMS}`);
  return [...new Map(addresses.map((address) => [address.text, address])).values()];
}

/** Whether traffic stays on this machine. It looks no name up. */
export function isLocal(address: Address): boolean {
  if (address.kind === "unix" || address.host === "localhost") return true;
  return isIP(address.host) !== 0 && LOOPBACK.check(address.host, isIPv6(address.host) ? "ipv6" : "ipv4");
}

export function joinHostPort(host: string, port: number): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

function parse(text: string): Address {
  const path = /^unix:(?!\d+$)(?:\/\/)?(.*)$/is.exec(text)?.[1];
  const result = path === undefined ? parseTcp(text) : parseUnix(path);
  if (typeof result === "string") throw new InvalidError(`address ${JSON.stringify(text)}: ${result}`);
  return result;
}

/** Returns the address, or what is wrong with it. */
function parseUnix(path: string): Address | string {
  const bytes = Buffer.byteLength(path);
  if (!path.startsWith("/")) return "the socket's path must be absolute, as in unix:///run/lockbroker.sock";
  if (path.endsWith("/")) return "the socket's path names a directory";
  if (/\p{Cc}/u.test(path)) return "the socket's path has a control character";
  if (bytes > MAX_SOCKET_PATH) return `the socket's path has ${bytes} bytes, and the limit is ${MAX_SOCKET_PATH}`;
  return { kind: "unix", path, text: `unix://${path}` };
}

function parseTcp(text: string): Address | string {
  const scheme = /^([^:]*):\/\//.exec(text)?.[1];
  if (scheme !== undefined) return `the scheme ${JSON.stringify(scheme)} is not supported; ${FORMS}`;
  if (text.startsWith("/")) return "a socket is written as unix:///path";
  if (/^(?!\[).*:.*:/.test(text)) return "it has too many colons; an IPv6 host needs brackets, as in [::1]:5625";

  const [, bracketed, bare, digits] = /^(?:\[(.*)\]|([^:]*)):([^:]+)$/.exec(text) ?? [];
  const given = bracketed ?? bare;
  if (given === undefined || digits === undefined) return "the port is missing; write host:port";
  if (given === "") return "the host is missing; write host:port";
  const port = Number(digits);
  if (!/^\d+$/.test(digits) || port < 1 || port > 65535) return "the port must be a number from 1 to 65535";
  if (!isIP(given) && !/^[\w.-]+$/.test(given)) {
    return `${JSON.stringify(given)} is neither a host name nor an IP address`;
  }
  const host = isIP(given) ? given : given.toLowerCase();
  return { kind: "tcp", host, port, text: joinHostPort(host, port) };
}
