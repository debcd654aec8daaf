// A clock that all threads agree on, that counts a suspend, and that no fake timers replace.

import { uptime } from "node:os";

// Above the jitter between two readings, and far below any suspend.
const TOLERANCE_MS = 5;

/** How far the boot-time clock is ahead of the process's. It only rises. */
let bootAhead = new BigInt64Array(new SharedArrayBuffer(8));
let wallAhead = NaN;

/** What another thread passes to `followClock`, to keep the same time as this one. */
export const clockMemory = bootAhead.buffer;

export function followClock(memory: SharedArrayBuffer): void {
  bootAhead = new BigInt64Array(memory);
}

/** Milliseconds since a fixed moment. */
export function now(): number {
  const awake = awakeMs();
  // Only on Linux does Node's clock stop in a suspend. Asking the kernel is slow, so wait for the date to jump.
  if (process.platform === "linux") {
    const ahead = Date.now() - awake;
    if (!(Math.abs(ahead - wallAhead) < TOLERANCE_MS)) {
      wallAhead = ahead;
      countSuspend();
    }
  }
  return awake + Number(Atomics.load(bootAhead, 0));
}

/** Calls back within a second of a suspend. Timers do not count one, so they are all late after it. */
export function onSuspend(callback: () => void): void {
  let known = Atomics.load(bootAhead, 0);
  setInterval(() => {
    now();
    const latest = Atomics.load(bootAhead, 0);
    if (latest !== known) callback();
    known = latest;
  }, 1000);
}

function awakeMs(): number {
  return process.uptime() * 1000;
}

function countSuspend(): void {
  for (;;) {
    const known = Atomics.load(bootAhead, 0);
    const awake = awakeMs();
    const ahead = BigInt(Math.ceil(uptime() * 1000 - awake));
    const stalled = awakeMs() - awake > TOLERANCE_MS;
    if (!stalled && (ahead <= known || Atomics.compareExchange(bootAhead, 0, known, ahead) === known)) return;
  }
}
