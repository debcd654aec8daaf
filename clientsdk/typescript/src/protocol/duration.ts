import type { Duration } from "../generated/google/protobuf/duration.js";
import { NEVER } from "./timing.js";

/** Rounds to a microsecond: by default up, so that a broker is never told less than the client counts on. */
export function toDuration(ms: number, round = Math.ceil): Duration {
  const micros = round(ms * 1000);
  return { seconds: BigInt(Math.floor(micros / 1e6)), nanos: (micros % 1e6) * 1000 };
}

/** One that is absent counts as 0. */
export function toMs(duration: Duration | undefined): number {
  return duration ? Number(duration.seconds) * 1000 + duration.nanos / 1e6 : 0;
}

/** What is left until a time, which may have passed. Absent for NEVER. */
export function timeLeft(now: number, until: number): Duration | undefined {
  return until === NEVER ? undefined : toDuration(Math.max(until - now, 0));
}
