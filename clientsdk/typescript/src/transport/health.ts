import type { Method } from "./attempt.js";
import { Failure } from "./failure.js";

// grpc.health.v1: an empty request asks about the whole server, and the answer's one field is its status.
const SERVING = Buffer.of(0x08, 1);
const NOT_SERVING = new Failure("it is running but cannot grant: it has no ZooKeeper, or is stopping");

export const HEALTH: Method<true> = {
  path: "/grpc.health.v1.Health/Check",
  request: () => new Uint8Array(),
  decoder: { decode: (answer) => SERVING.equals(answer.subarray(0, SERVING.length)) || NOT_SERVING },
};
