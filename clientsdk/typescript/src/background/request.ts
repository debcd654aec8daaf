import type { LockKind } from "../bridge/messages.js";
import { AcquireRequest, Mode, Policy, type Scope } from "../generated/lockbroker/v1/lock.js";
import { toDuration } from "../protocol/duration.js";

/** The part of a request that does not change with time. */
export function toRequest(
  name: string | readonly string[],
  owner: string,
  scope: Scope | undefined,
  kind: LockKind = {},
): AcquireRequest {
  const request = AcquireRequest.create();
  if (typeof name === "string") request.name = name;
  else request.names = [...name];
  request.owner = owner;
  request.scope = scope;
  if (kind.mode) request.mode = kind.mode === "shared" ? Mode.SHARED : Mode.EXCLUSIVE;
  if (kind.policy) request.policy = kind.policy === "unfair" ? Policy.UNFAIR : Policy.FAIR;
  if (kind.permits) request.permits = kind.permits;
  if (kind.campaign !== undefined) request.campaign = { value: kind.campaign };
  if (kind.minHold) request.minHold = toDuration(kind.minHold);
  if (kind.maxHold) request.maxHold = toDuration(kind.maxHold);
  return request;
}

/** One for each name. */
export function tokensIn({ fencingToken, fencingTokens }: { fencingToken: bigint; fencingTokens: bigint[] }): bigint[] {
  return fencingTokens.length > 0 ? fencingTokens : [fencingToken];
}
