// The calls that renew and release a lease that has no stream.

import { now } from "../clock.js";
import * as pb from "../generated/lockbroker/v1/lock.js";
import { toMs } from "../protocol/duration.js";
import { ask, type Context, method } from "./search.js";

/** How long a broker has to answer a handle's call, after any wait, and how long when time is short. */
export const PATIENCE_MS = 5000;
export const MIN_PATIENCE_MS = 1000;

/** A lease that has no stream. */
export interface HandleState {
  text: string;
  names: readonly string[];
  tokens: bigint[];
  deadline: number;
}

/** One broker is allowed only half of the time that is left, so that another can be tried. */
export async function renewLease(context: Context, handle: HandleState): Promise<HandleState> {
  let sentAt = 0;
  const request = (): pb.RenewLeaseRequest => {
    sentAt = now();
    return { lease: handle.text };
  };
  const patience = (): number => {
    const left = handle.deadline - now();
    return left > 0 ? Math.min(Math.max(left / 2, MIN_PATIENCE_MS), PATIENCE_MS) : PATIENCE_MS;
  };
  const renew = method("RenewLease", pb.RenewLeaseRequest, request, pb.RenewLeaseResponse);
  const { fencingToken, validFor } = await ask(context, handle.names, { ...renew, isRecent: true, patience });
  const tokens = handle.tokens.length > 0 ? handle.tokens : [fencingToken];
  return { ...handle, tokens, deadline: Math.max(handle.deadline, sentAt + toMs(validFor)) };
}

/** Says whether it was still held. */
export async function releaseLease(context: Context, { text, names }: HandleState): Promise<boolean> {
  const release = method("ReleaseLease", pb.ReleaseLeaseRequest, () => ({ lease: text }), pb.ReleaseLeaseResponse);
  return (await ask(context, names, { ...release, isRecent: true, patience: () => PATIENCE_MS })).wasHeld;
}
