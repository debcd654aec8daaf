// Everything but taking a lock. The caller's thread names one of these, and gets its answers as plain data.

import { setTimeout as sleep } from "node:timers/promises";

import * as pb from "../generated/lockbroker/v1/lock.js";
import { HEALTH } from "../transport/health.js";
import { toContender, toLockState } from "../transport/state.js";
import type { Contender, LockState } from "../types.js";
import { releaseLease, renewLease } from "./handles.js";
import { ask, type Context, follow, method } from "./search.js";

export const queries = {
  async inspect(context: Context, name: string): Promise<LockState> {
    const inspect = method("Inspect", pb.InspectRequest, () => ({ name }), pb.InspectResponse);
    return toLockState((await ask(context, name, inspect)).lock);
  },

  async list(context: Context, prefix: string, pageToken: string): Promise<{ locks: LockState[]; next: string }> {
    const list = method("List", pb.ListRequest, () => ({ prefix, pageToken, pageSize: 0 }), pb.ListResponse);
    const page = await ask(context, "", list);
    return { locks: page.locks.map(toLockState), next: page.nextPageToken };
  },

  async check(context: Context, name: string, fencingToken: bigint): Promise<boolean> {
    const check = method("Check", pb.CheckRequest, () => ({ name, fencingToken }), pb.CheckResponse);
    return (await ask(context, name, check)).current;
  },

  async revoke(context: Context, name: string, fencingToken: bigint): Promise<bigint[]> {
    const revoke = method("Revoke", pb.RevokeRequest, () => ({ name, fencingToken }), pb.RevokeResponse);
    return (await ask(context, name, revoke, fencingToken !== 0n)).fencingTokens;
  },

  renewLease,
  releaseLease,

  health: (context: Context): Promise<true> => ask(context, "", HEALTH),

  async *watch(context: Context, name: string): AsyncGenerator<LockState> {
    const watch = method("Watch", pb.WatchRequest, () => ({ name }), pb.WatchResponse);
    for await (const { lock } of follow(context, name, watch)) yield toLockState(lock);
  },

  async *followLeader(context: Context, name: string): AsyncGenerator<Contender | undefined> {
    const followLeader = method("FollowLeader", pb.FollowLeaderRequest, () => ({ name }), pb.FollowLeaderResponse);
    for await (const { leader } of follow(context, name, followLeader)) yield leader && toContender(leader);
  },

  /** The caller's own timers may be fake. */
  sleep: ({ signal }: Context, ms: number): Promise<void> => sleep(ms, undefined, { signal }),
};
