import type { Duration } from "../generated/google/protobuf/duration.js";

/** Rounds up to a microsecond, so that a broker is never told less than the client counts on. */
export function toDuration(ms: number): Duration {
  const micros = BigInt(Math.ceil(ms * 1000));
  return { seconds: micros / 1_000_000n, nanos: Number(micros % 1_000_000n) * 1000 };
}

export function toMs(duration: Duration): number {
  return Number(duration.seconds) * 1000 + duration.nanos / 1e6;
}
