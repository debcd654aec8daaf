import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http2";
import { test } from "node:test";

import { context, createTraceState, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { Client } from "lockbroker";

import { firstRequests, quiet } from "./support.mjs";

context.setGlobalContextManager(new AsyncLocalStorageContextManager());

function inSpan(digit, call) {
  const ids = { traceId: digit.repeat(32), spanId: digit.repeat(16) };
  const span = { ...ids, traceFlags: 1, traceState: createTraceState(`vendor=${digit}`) };
  return context.with(trace.setSpanContext(context.active(), span), call);
}

const expected = (digit) => [`00-${digit.repeat(32)}-${digit.repeat(16)}-01`, `vendor=${digit}`];

test("each request carries its own caller's trace context", async (t) => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const client = new Client({ address: `127.0.0.1:${server.address().port}`, logger: quiet });
  t.after(() => client.close().finally(() => server.close()));
  const ask = (call) => void call().catch(() => {});

  for (const digit of ["1", "2", "0"]) inSpan(digit, () => ask(() => client.acquire(digit)));
  ask(() => client.acquire("untraced"));
  const [stream, multiplex] = await once(server, "stream");
  const requests = await firstRequests(stream);
  assert.equal(multiplex.traceparent, undefined);
  assert.deepEqual(
    requests.map(({ traceparent, tracestate }) => [traceparent, tracestate]),
    [expected("1"), expected("2"), ["", ""], ["", ""]],
  );

  inSpan("3", () => ask(() => client.inspect("x")));
  const [, { traceparent, tracestate }] = await once(server, "stream");
  assert.deepEqual([traceparent, tracestate], expected("3"));
});
