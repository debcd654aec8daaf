import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { Client } from "lockbroker";

import { readSettings } from "../build/src/settings.js";
import { directory } from "./support.mjs";

const texts = (addresses) => addresses.map(({ text }) => text);

test("options come before the environment, and that before the defaults", () => {
  const env = { LOCKBROKER_ADDR: " a:1\n", LOCKBROKER_TLS: "True " };
  assert.deepEqual(texts(readSettings({ env, address: ["b:1", "c:1"] }).addresses), ["b:1", "c:1"]);
  assert.deepEqual(texts(readSettings({ env }).addresses), ["a:1"]);
  assert.deepEqual(texts(readSettings({ env: {} }).addresses), ["127.0.0.1:5625"]);
  assert.equal(readSettings({ env }).security.tls, true);
  assert.equal(readSettings({ env: {} }).security.tls, false);
});

test("wrong settings are refused at the start", (t) => {
  const files = directory(t, { token: "secret\r\n", lines: "secret\nsecret", empty: "" });
  const [token, lines, empty] = ["token", "lines", "empty"].map((name) => join(files, name));
  for (const [options, message] of [
    [{ adress: "a:1" }, /no option "adress"/],
    [{ address: [] }, /no address given/],
    [{ ttlMs: 0 }, /ttlMs must be/],
    [{ logger: () => {} }, /logger must be an object with a warn method/],
    [{ lookup: "dns" }, /lookup must be a function/],
    [{ tls: "false" }, /tls must be true or false/],
    [{ env: { LOCKBROKER_TLS: "maybe" } }, /LOCKBROKER_TLS must be/],
    [{ caFile: join(files, "none") }, /CA file: ENOENT/],
    [{ caFile: empty }, /holds no PEM certificate/],
    [{ certFile: token }, /must be given together/],
    [{ certFile: token, keyFile: token }, /certificate .* with key/],
    [{ certFile: empty, keyFile: empty }, /a file is empty/],
    [{ tokenFile: lines }, /^token file \S+ must hold one line of printable ASCII$/],
    [{ tokenFile: token, address: "localhost:1,broker:1" }, /not sent in plain text to broker:1/],
  ]) {
    assert.throws(() => new Client({ env: {}, ...options }), { name: "InvalidError", message });
  }
});

test("wrong arguments are refused before anything is sent", async (t) => {
  const client = new Client({ address: `unix://${directory(t)}/absent` });
  for (const [call, message] of [
    [() => client.acquire(7), /name must be a string, not 7/],
    [() => client.acquire("a\ud800"), /lone surrogate/],
    [() => client.acquire("é".repeat(257)), /514 bytes/],
    [() => client.acquire([]), /0 names/],
    [() => client.acquire("a", { timeout: 5 }), /no option "timeout"/],
    [() => client.acquire("a", AbortSignal.abort()), /options must be an object/],
    [() => client.acquire("a", { signal: new AbortController() }), /must be an AbortSignal/],
    [() => client.acquire("a", { waitMs: NaN }), /waitMs must be/],
    [() => client.acquire("a", { ttlMs: "5000" }), /ttlMs must be/],
    [() => client.acquire("a", { permits: 1.5 }), /permits must be/],
    [() => client.acquire("a", { mode: "toString" }), /mode must be exclusive or shared/],
    [() => client.withLock("a", () => 1, { waitMs: 1 }), /must be a function/],
    [() => client.check("a", 5), /bigint, not 5/],
    [() => client.check("a", 2n ** 63n), /64-bit/],
    [() => client.revoke("a", 5n), /options must be an object/],
    [() => client.lead("a", "v", {}), /started must be a function/],
    [() => client.lead("a", "v", { started() {}, waitMs: 1 }), /no option "waitMs"/],
    [() => client.watch().next(), /name must be a string/],
  ]) {
    await assert.rejects(call, { name: "InvalidError", message });
  }
});
