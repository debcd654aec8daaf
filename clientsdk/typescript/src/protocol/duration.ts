import type { Duration } from "../generated/google/protobuf/duration.js";

/** Rounds to a microsecond: by default up, so that a broker is never told less than the client counts on. */
export function toDuration(ms: number, round = Math.ceil): Duration {
  const micros = round(ms * 1000);
  return { seconds: BigInt(Math.floor(micros / 1e6)), nanos: (micros % 1e6) * 1000 };
}

export function toMs(duration: Duration): number {
  return Number(duration.seconds) * 1000 + duration.nanos / 1e6;
}
