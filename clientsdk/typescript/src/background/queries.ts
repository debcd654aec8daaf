// Everything but leases. The caller's thread names one of these, and gets its answers as plain data.

import { setTimeout as sleep } from "node:timers/promises";

import * as pb from "../generated/lockbroker/v1/lock.js";
import type { Method } from "../transport/attempt.js";
import { HEALTH } from "../transport/health.js";
import { toContender, toLockState } from "../transport/state.js";
import type { Contender, LockState } from "../types.js";
import { ask, type Context, follow } from "./search.js";

function method<Request, Response>(
  name: string,
  encoder: pb.MessageFns<Request>,
  request: Request,
  decoder: pb.MessageFns<Response>,
): Method<Response> {
  return { path: `/lockbroker.v1.LockService/${name}`, request: encoder.encode(request).finish(), decoder };
}

export const queries = {
  async inspect(context: Context, name: string): Promise<LockState> {
    return toLockState(
      (await ask(context, name, method("Inspect", pb.InspectRequest, { name }, pb.InspectResponse))).lock,
    );
  },

  async list(context: Context, prefix: string, pageToken: string): Promise<{ locks: LockState[]; next: string }> {
    const page = await ask(
      context,
      "",
      method("List", pb.ListRequest, { prefix, pageToken, pageSize: 0 }, pb.ListResponse),
    );
    return { locks: page.locks.map(toLockState), next: page.nextPageToken };
  },

  async check(context: Context, name: string, fencingToken: bigint): Promise<boolean> {
    return (await ask(context, name, method("Check", pb.CheckRequest, { name, fencingToken }, pb.CheckResponse)))
      .current;
  },

  async revoke(context: Context, name: string, fencingToken: bigint): Promise<bigint[]> {
    const revoke = method("Revoke", pb.RevokeRequest, { name, fencingToken }, pb.RevokeResponse);
    return (await ask(context, name, revoke, fencingToken !== 0n)).fencingTokens;
  },

  health: (context: Context): Promise<true> => ask(context, "", HEALTH),

  async *watch(context: Context, name: string): AsyncGenerator<LockState> {
    const watch = method("Watch", pb.WatchRequest, { name }, pb.WatchResponse);
    for await (const { lock } of follow(context, name, watch)) yield toLockState(lock);
  },

  async *followLeader(context: Context, name: string): AsyncGenerator<Contender | undefined> {
    const followLeader = method("FollowLeader", pb.FollowLeaderRequest, { name }, pb.FollowLeaderResponse);
    for await (const { leader } of follow(context, name, followLeader)) yield leader && toContender(leader);
  },

  /** The caller's own timers may be fake. */
  sleep: ({ signal }: Context, ms: number): Promise<void> => sleep(ms, undefined, { signal }),
};
