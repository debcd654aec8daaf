import { AcquireRequest, Mode, type Resume, type Scope } from "../generated/lockbroker/v1/lock.js";
import { timeLeft, toDuration } from "./duration.js";
import type { Hold } from "./hold.js";

const BLANK = AcquireRequest.create();
const NO_BYTES = new Uint8Array();

export const RELEASE = { ...BLANK, release: true };
export const DOWNGRADE = { ...BLANK, downgrade: true };

export function heartbeat(number: bigint, hold: Hold): AcquireRequest {
  return { ...BLANK, heartbeat: number, shortenTtl: hold.shortened ? toDuration(hold.ttl) : undefined };
}

/** What a stream's first message says beyond the request. */
export interface Opening {
  ttl: number;
  waitEnd: number;
  hold: Hold;
  scope: Scope | undefined;
  /** A downgrade has been sent. */
  shared: boolean;
  /** When the release was first sent, if this repeats it. */
  releasedAt: number | undefined;
}

/** A lease id, and what brokers know under it. It writes the first message of each of its streams. */
export class LeaseId {
  #streams = 0;
  #bookmark: Uint8Array = NO_BYTES;

  constructor(private readonly secret: Uint8Array) {}

  /** How many have been opened with it. */
  get streams(): number {
    return this.#streams;
  }

  keep(bookmark: Uint8Array): void {
    if (bookmark.length > 0) this.#bookmark = bookmark;
  }

  open(
    now: number,
    request: AcquireRequest,
    { ttl, waitEnd, hold, scope, shared, releasedAt }: Opening,
  ): AcquireRequest {
    const attempt = this.#streams++;
    return {
      ...request,
      leaseId: this.secret,
      ttl: toDuration(ttl),
      wait: timeLeft(now, waitEnd),
      scope,
      mode: shared ? Mode.SHARED : request.mode,
      release: releasedAt !== undefined,
      resume: attempt > 0 ? this.#resume(now, attempt, hold, releasedAt) : undefined,
    };
  }

  #resume(now: number, attempt: number, hold: Hold, releasedAt: number | undefined): Resume {
    const resume = { attempt, bookmark: this.#bookmark, ticket: NO_BYTES, remaining: undefined, heldFor: undefined };
    if (!hold.grant) return resume;
    const { ticket } = hold.grant;
    if (releasedAt === undefined) return { ...resume, ticket, remaining: toDuration(Math.max(hold.deadline - now, 1)) };
    return { ...resume, ticket, heldFor: toDuration(Math.max(releasedAt - hold.grantedAt, 0), Math.floor) };
  }
}
