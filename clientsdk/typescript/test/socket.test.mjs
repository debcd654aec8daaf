// A lock frees as soon as its Unix socket closes, so that must not happen under a holder.

import assert from "node:assert/strict";
import { once } from "node:events";
import { constants, createServer as createHttp2Server } from "node:http2";
import { createServer } from "node:net";
import { Duplex } from "node:stream";
import { test } from "node:test";

import { Client } from "lockbroker";

import { MultiplexRequest, MultiplexResponse } from "../build/src/generated/lockbroker/v1/lock.js";
import { directory, frame, quiet } from "./support.mjs";

/** A broker that grants the first request, upsets its connection, and then answers nothing. */
async function holdThrough(t, upset) {
  const http2 = createHttp2Server();
  const server = createServer((socket) => {
    // The real socket stays open whatever HTTP/2 does, so that only the client can close it.
    const inner = new Duplex({ read() {}, write: (chunk, _, done) => socket.write(chunk, () => done()) });
    socket.on("data", (chunk) => inner.push(chunk)).on("error", () => {});
    http2.emit("connection", inner);
  });
  const path = `${directory(t)}/broker.sock`;
  await once(server.listen(path), "listening");
  const client = new Client({ address: `unix://${path}`, ttlMs: 1500, logger: quiet });
  t.after(() => client.close().finally(() => server.close()));

  const acquired = client.acquire("x");
  const [socket] = await once(server, "connection");
  const [stream] = await once(http2, "stream");
  stream.on("error", () => {});
  const [bytes] = await once(stream, "data");
  const { requests } = MultiplexRequest.decode(bytes.subarray(5, 5 + bytes.readUInt32BE(1)));
  const [{ channel, message: request }] = requests;
  assert.equal(request.freeOnClose, true);
  const granted = { fencingToken: 7n, ticket: Buffer.from("T"), promise: { validFor: request.ttl } };
  const responses = [{ channel, message: { event: { $case: "granted", value: granted } } }];
  const body = MultiplexResponse.encode(MultiplexResponse.create({ responses })).finish();
  stream.respond({ "content-type": "application/grpc" });
  stream.write(frame(body));
  const lease = await acquired;

  stream.session.on("error", () => {});
  upset(stream, socket);
  await new Promise((resolve) => socket.on("close", resolve));
  assert.equal(lease.held, false, "the socket closed under a holder");
}

test("the socket outlasts the hold", { concurrency: true }, async (t) => {
  const upsets = {
    "when the broker goes silent": () => {},
    "after a graceful GOAWAY": (stream) => (stream.session.goaway(), stream.close(constants.NGHTTP2_CANCEL)),
    "after a fatal GOAWAY": (stream) => stream.session.goaway(constants.NGHTTP2_ENHANCE_YOUR_CALM),
    "after a protocol error": (_, socket) => socket.write(Buffer.alloc(64, 0xff)),
  };
  await Promise.all(Object.entries(upsets).map(([name, upset]) => t.test(name, (t) => holdThrough(t, upset))));
});
