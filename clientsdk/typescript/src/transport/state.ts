import * as pb from "../generated/lockbroker/v1/lock.js";
import { toMs } from "../protocol/duration.js";
import type { Contender, LockState } from "../types.js";

const KINDS: Partial<Record<pb.Kind, LockState["kind"]>> = {
  [pb.Kind.LOCK]: "lock",
  [pb.Kind.SEMAPHORE]: "semaphore",
  [pb.Kind.ELECTION]: "election",
};

export function toLockState(lock: pb.LockState = pb.LockState.create()): LockState {
  return {
    ...lock,
    kind: KINDS[lock.kind],
    holders: lock.holders.map(toContender),
    waiters: lock.waiters.map(toContender),
  };
}

export function toContender({
  mode,
  policy,
  fencingToken,
  since,
  age,
  expiresIn,
  waited,
  waitsFor,
  ...rest
}: pb.Contender): Contender {
  return {
    ...rest,
    mode: mode === pb.Mode.SHARED ? "shared" : "exclusive",
    policy: policy === pb.Policy.UNFAIR ? "unfair" : "fair",
    token: fencingToken,
    since: since ?? new Date(0),
    ageMs: toMs(age),
    waitedMs: toMs(waited),
    ...(expiresIn && { expiresInMs: toMs(expiresIn) }),
    waitsFor: waitsFor.map((wait) => ({ name: wait.name, ageMs: toMs(wait.age) })),
  };
}
