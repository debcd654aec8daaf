import type { AcquireRequest, Reason } from "../generated/lockbroker/v1/lock.js";

/** How a lease ended. "refused" includes busy, and "unavailable" means that no broker answered. */
export type Outcome = "released" | "refused" | "lost" | "unavailable";

/** One thing that the machine's driver must do. At most one stream is open at a time. */
export type Action =
  /** Open a stream to the best-ranked broker, leaving out those of the last `tried` streams, and send the message. */
  | { kind: "open"; stream: number; tried: number; message: AcquireRequest }
  /** Send after all that came before, even if the stream is still connecting. */
  | { kind: "send"; message: AcquireRequest }
  /** Abandon the stream, which may have ended. If it was silent, its connection may be dead. */
  | { kind: "close"; silent: boolean }
  | { kind: "queued"; position: number }
  | { kind: "granted" }
  /** A holder's deadline has moved. `exit` and `abandon` move it back. */
  | { kind: "extended" }
  | { kind: "downgraded" }
  /** Tell the caller to stop using the lock. */
  | { kind: "lost"; reason: Reason }
  /** Tell the caller to wait no longer for its release, which goes on. */
  | { kind: "overdue" }
  /** Always the last action. */
  | { kind: "done"; outcome: Outcome; reason: Reason };
