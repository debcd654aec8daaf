import { unary } from "./calls.js";
import { Failure } from "./failure.js";

// grpc.health.v1: an empty request asks about the whole server, and the answer's one field is its status.
const CHECK = "/grpc.health.v1.Health/Check";
const SERVING = Buffer.of(0x08, 1);

const NOT_SERVING = new Failure("it is running but cannot grant: it has no ZooKeeper, or is stopping");

const encode = (): Buffer => Buffer.alloc(0);
const isServing = (response: Buffer): boolean => response.subarray(0, SERVING.length).equals(SERVING);

export const healthCheck = unary<boolean>(
  (stub, metadata, callback) => stub.makeUnaryRequest(CHECK, encode, isServing, {}, metadata, callback),
  (serving) => (serving ? undefined : NOT_SERVING),
);
