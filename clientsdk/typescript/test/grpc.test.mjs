// The package speaks gRPC over node:http2 by itself. These are servers that do it oddly, or not at all.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer as createHttp1Server } from "node:http";
import { constants, createServer } from "node:http2";
import { createServer as createTcpServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "lockbroker";

import { WatchResponse } from "../build/src/generated/lockbroker/v1/lock.js";
import { frame, quiet } from "./support.mjs";

const GRPC = { "content-type": "application/grpc" };

async function clientOf(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = new Client({ address: `127.0.0.1:${server.address().port}`, logger: quiet });
  t.after(() => client.close().finally(() => server.close()));
  return client;
}

const serve = (answer) => createServer().on("stream", (stream) => answer(stream.on("error", () => {})));
const answerWith = (bytes) => serve((stream) => (stream.respond(GRPC), stream.write(bytes)));

test("messages may be cut and joined anywhere", async (t) => {
  const state = (name) => frame(WatchResponse.encode(WatchResponse.create({ lock: { name } })).finish());
  const long = "x".repeat(3 << 20);
  const server = serve(async (stream) => {
    stream.respond(GRPC);
    for (const byte of state("first")) await sleep(2, stream.write(Buffer.of(byte)));
    stream.write(Buffer.concat([state("skipped"), state("skipped"), state(long)]));
  });
  const names = [];
  for await (const { name } of (await clientOf(t, server)).watch("x")) if (names.push(name) && name === long) break;
  assert.match(names[0], /^(first|skipped)$/);
});

test("a server that is no broker is unavailable, and the error says why", async (t) => {
  const status = { ...GRPC, "grpc-status": "14", "grpc-message": "no %E2%9C%93 upstream, 100%" };
  for (const [server, message] of [
    [createHttp1Server(), /Protocol error|closed|ECONNRESET/],
    [createTcpServer((socket) => socket.resume().end()), /closed|ECONNRESET/],
    [serve((stream) => stream.respond({ ":status": 502, "content-type": "text/html" })), /HTTP status 502 with text/],
    [serve((stream) => stream.respond(status, { endStream: true })), /no ✓ upstream, 100%/],
    [serve((stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM)), /REFUSED_STREAM|cut/],
    [answerWith(Buffer.of(1, 0, 0, 0, 0)), /compressed/],
    [answerWith(frame(Buffer.of(0x0a, 0x7f))), /cannot be read/],
    [answerWith(Buffer.of(0, 0xff, 0xff, 0xff, 0xff)), /over \d+ bytes/],
  ]) {
    const client = await clientOf(t, server);
    await assert.rejects(client.inspect("x"), { kind: "unavailable", message });
    await assert.rejects(client.acquire("x"), { kind: "unavailable", message });
  }
});
