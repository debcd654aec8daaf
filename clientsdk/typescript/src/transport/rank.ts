// Every SDK ranks a name's brokers alike, so that its contenders meet in one. clientsdk/testdata has the formula.

import { isIPv6, SocketAddress } from "node:net";

import { joinHostPort } from "./address.js";

// zlib.crc32 needs Node 20.15.
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

function crc32(bytes: Uint8Array): number {
  let crc = -1;
  for (const byte of bytes) crc = (crc >>> 8) ^ (CRC_TABLE[(crc ^ byte) & 0xff] ?? 0);
  return ~crc >>> 0;
}

/** The hash of a name, or of the smallest of several. */
export function keyOf(name: string | readonly string[]): number {
  if (typeof name === "string") return crc32(Buffer.from(name));
  return crc32(name.map((one) => Buffer.from(one)).reduce((a, b) => (a.compare(b) < 0 ? a : b)));
}

/** How a resolved address is written for ranking. */
export function brokerText(ip: string, port: number): string {
  if (!isIPv6(ip)) return joinHostPort(ip, port);
  const [, bare, zone = ""] = /^([^%]*)(%.*)?$/.exec(ip) ?? [];
  const { address } = new SocketAddress({ address: bare, family: "ipv6" });
  return joinHostPort(/^::ffff:([\d.]+\.\d+)$/.exec(address)?.[1] ?? address + zone, port);
}

/** A broker as it is ranked. */
export class Rank {
  readonly #key: number;
  readonly #isUnix: boolean;

  constructor(readonly text: string) {
    this.#key = keyOf(text);
    this.#isUnix = text.startsWith("unix://");
  }

  /** A rendezvous hash. A CRC is linear, so a mixer follows it. */
  score(key: number): number {
    let x = key ^ this.#key;
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return (x ^ (x >>> 16)) >>> 0;
  }

  /** Negative if the name with this key tries this broker before the other. */
  compare(other: Rank, key: number): number {
    const byText = Number(this.text > other.text) - Number(this.text < other.text);
    return Number(other.#isUnix) - Number(this.#isUnix) || other.score(key) - this.score(key) || byText;
  }
}
