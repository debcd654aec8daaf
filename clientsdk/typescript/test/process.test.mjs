// What becomes of a lock when its process blocks, stops, sleeps or exits.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { BusyError, Client } from "lockbroker";
import { startBroker } from "lockbroker/testing";

import { directory, program, quiet } from "./support.mjs";

const { address, stop } = await startBroker();
const rival = new Client({ address });
after(stop);

describe("a holder", { concurrency: true }, () => {
  test("keeps its lock through execSync and a busy loop, each longer than ttl", async (t) => {
    const holder = program(t, address, async ({ Client, tell, hear }) => {
      await new Client({ ttlMs: 3000 }).withLock("blocked", (lease) => {
        tell("holding");
        hear();
        for (const end = Date.now() + 4000; Date.now() < end;) lease.signal.throwIfAborted();
        tell(lease.held);
        hear();
      });
      tell("released");
    });
    await holder.next();
    await assert.rejects(rival.acquire("blocked", { waitMs: 4000 }), BusyError);
    holder.say();
    assert.equal(await holder.next(), true);
    await assert.rejects(rival.tryAcquire("blocked"), BusyError);
    holder.say();
    assert.equal(await holder.next(), "released");
  });

  test("that was stopped says not held in every kind of check, before its event loop has run", async (t) => {
    const holder = program(t, address, async ({ Client, tell, hear }) => {
      const checks = [
        ({ lease }) => !lease.held,
        ({ lease }) => lease.remainingMs === 0,
        ({ signal }) => signal.aborted,
        ({ signal }) => signal.reason.kind === "lost",
        async ({ signal }) => signal.throwIfAborted(),
        ({ lease }) => lease[Symbol.asyncDispose](),
      ];
      const client = new Client({ ttlMs: 3000 });
      const leases = await Promise.all(checks.map((_, i) => client.acquire(`stopped/${i}`)));
      const held = leases.map((lease) => ({ lease, signal: lease.signal }));
      tell(leases.flatMap(({ names }) => names));
      hear();
      const results = await Promise.allSettled(checks.map((check, i) => check(held[i])));
      tell(results.map(({ value, reason }) => value ?? reason.kind));
    });
    const names = await holder.next();
    holder.child.kill("SIGSTOP");
    await rival.withLock(names, () => {});
    holder.say();
    holder.child.kill("SIGCONT");
    assert.deepEqual(await holder.next(), [true, true, true, true, "lost", "lost"]);
  });

  test("that is revoked in a busy loop sees that, and why", async (t) => {
    const holder = program(t, address, async ({ Client, tell }) => {
      const lease = await new Client({ ttlMs: 3_600_000 }).acquire("spinning");
      tell("holding");
      while (lease.held);
      tell(lease.signal.reason.reason);
    });
    await holder.next();
    await rival.revoke("spinning");
    assert.equal(await holder.next(), "REASON_REVOKED");
  });

  test("that hangs in a busy loop is told of its maximum hold", async (t) => {
    const holder = program(t, address, async ({ Client, tell }) => {
      const lease = await new Client().acquire("hanging", { maxHoldMs: 3000 });
      while (lease.held);
      tell(lease.signal.reason.message);
    });
    assert.match(await holder.next(), /maximum hold/);
  });

  test("of a long ttl does not keep its process alive once revoked", { timeout: 60_000 }, async (t) => {
    const holder = program(t, address, async ({ Client, tell }) => {
      tell((await new Client({ ttlMs: 3_600_000 }).acquire("forgotten")).name);
    });
    await rival.revoke(await holder.next());
    assert.deepEqual(await holder.exited, [0, null]);
  });

  test("starts no work under a grant that was lost while its event loop was blocked", async (t) => {
    const blocker = await rival.acquire("stale");
    const holder = program(t, address, async ({ Client, tell, hear }) => {
      const onPosition = () => (tell("queued"), hear());
      tell(
        await new Client({ ttlMs: 3000 })
          .withLock("stale", { onPosition }, () => tell("worked"))
          .catch(({ kind }) => kind),
      );
    });
    await holder.next();
    await blocker.release();
    await assert.rejects(rival.acquire("stale", { waitMs: 1000 }), BusyError);
    await rival.revoke("stale");
    await rival.withLock("stale", async () => {
      holder.say();
      assert.equal(await holder.next(), "lost");
    });
  });

  test("counts a suspend, and not a change of the date", { skip: process.platform !== "linux" }, async (t) => {
    const holder = program(t, address, async ({ Client, tell }) => {
      const os = require("node:os");
      const lease = await new Client().acquire("suspended");
      const [{ now }, { uptime }] = [Date, os];
      Date.now = () => now() + 3_600_000;
      tell(lease.held);
      Date.now = () => now() + 3_660_000;
      os.uptime = () => uptime() + 60;
      tell(lease.held);
    });
    assert.deepEqual([await holder.next(), await holder.next()], [true, false]);
    assert.deepEqual(await holder.exited, [0, null]);
  });

  test("is told if the background thread dies, and the client goes on with another", async (t) => {
    const holder = program(t, address, async ({ Client, tell }) => {
      const { once } = require("node:events");
      const client = new Client();
      const [[thread], lease] = await Promise.all([once(process, "worker"), client.acquire("crash")]);
      await Promise.all([once(lease.signal, "abort"), thread.terminate()]);
      tell([lease.signal.reason.kind, await client.withLock("after the crash", ({ held }) => held)]);
    });
    assert.deepEqual(await holder.next(), ["lost", true]);
  });
});

// With this ttl, no lock here passes on in time unless the broker hears of the exit.
describe("an exit without a release", { concurrency: true }, () => {
  const exits = {
    "by process.exit": async ({ Client, tell }) => {
      tell((await new Client({ ttlMs: 3_600_000 }).acquire("exit")).name);
      process.exit();
    },
    "by an uncaught error": async ({ Client, tell }) => {
      tell((await new Client({ ttlMs: 3_600_000 }).acquire("error")).name);
      throw new Error("uncaught");
    },
    "at the script's end, with the client closed,": async ({ Client, tell }) => {
      const client = new Client({ ttlMs: 3_600_000 });
      tell((await client.acquire("closed")).name);
      await client.close();
    },
    "of a worker thread": () => {
      const script = `new (require("lockbroker").Client)({ ttlMs: 3600000 }).acquire("thread").then(() => {
        console.log('"thread"');
        process.exit();
      })`;
      new (require("node:worker_threads").Worker)(script, { eval: true });
    },
  };
  for (const [how, main] of Object.entries(exits)) {
    test(`${how} passes the lock on within 3 s`, async (t) => {
      const holder = program(t, address, main);
      const name = await holder.next();
      await holder.exited;
      await rival.withLock(name, { waitMs: 3000 }, () => {});
    });
  }

  test("keeps the lock while later exit listeners work, and leaves queues at once", async (t) => {
    const blocker = await rival.acquire("awaited");
    const holder = program(t, address, async ({ Client, tell, hear }) => {
      const client = new Client({ ttlMs: 3_600_000 });
      const lease = await client.acquire("listener");
      process.on("exit", () => {
        tell("exiting");
        hear();
        tell([lease.held, lease.remainingMs <= 2000]);
      });
      await client.acquire("awaited", { onPosition: () => process.exit() });
    });
    await holder.next();
    await assert.rejects(rival.acquire("listener", { waitMs: 3000 }), BusyError);
    assert.equal((await rival.inspect("awaited")).waiterCount, 0);
    holder.say();
    assert.deepEqual(await holder.next(), [true, true]);
    await blocker.release();
  });
});

describe("as a guest, the package", { concurrency: true }, () => {
  test("changes nothing global, and runs no preload in its thread", async (t) => {
    const files = directory(t, { "preload.cjs": `if (!require("node:worker_threads").isMainThread) process.exit(1);` });
    const main = async ({ tell }) => {
      const look = () => ({
        globals: [globalThis, BigInt.prototype, Symbol].flatMap(Reflect.ownKeys).map(String),
        events: process.eventNames().map(String),
        env: { ...process.env },
      });
      for (const path of Object.keys(require.cache)) if (path.includes("/lib/")) delete require.cache[path];
      const before = look();
      const client = new (require("lockbroker").Client)();
      const imported = look();
      await client.withLock("guest", () => {});
      tell([before, imported, look()]);
    };
    const [before, imported, used] = await program(t, address, main, ["--require", `${files}/preload.cjs`]).next();
    assert.deepEqual(imported, before);
    assert.deepEqual(
      { ...used, events: used.events.filter((name) => !["exit", ...before.events].includes(name)) },
      { ...before, events: [] },
    );
  });

  test(
    "leaves no thread, socket or listener once its clients are dropped",
    { skip: process.platform !== "linux" },
    async (t) => {
      const main = async ({ Client, tell }) => {
        const { readdirSync } = require("node:fs");
        const count = () => [readdirSync("/proc/self/fd").length, process.listenerCount("exit")];
        await require("node:fs/promises").stat("."); // Node's own pool opens descriptors too.
        const before = count();
        let threads = 0;
        process.on("worker", (thread) => (threads++, thread.on("exit", () => threads--)));
        for (let i = 0; i < 50; i++) await new Client().withLock("dropped", () => {});
        const most = threads;
        while (threads > 0) {
          globalThis.gc();
          await require("node:timers/promises").setTimeout(100);
        }
        tell([most, before, count()]);
      };
      const child = program(t, address, main, ["--expose-gc"]);
      const [threads, before, later] = await Promise.race([child.next(), sleep(30_000, [], { ref: false })]);
      assert.deepEqual([threads, later], [1, before]);
    },
  );
});

describe("startBroker", { concurrency: true }, () => {
  test("says why a broker did not start", async () => {
    await assert.rejects(startBroker({ listen: address }), /did not start: .*address already in use/s);
    await assert.rejects(startBroker({ flags: ["--nonsense"] }), /did not start: .*--nonsense/s);
    await assert.rejects(startBroker({ program: "/no/such/lockbroker" }), /\/no\/such\/lockbroker/);
  });

  test("ends the broker with a process that is killed", async (t) => {
    const owner = program(t, undefined, async ({ tell, hear }) => {
      tell((await require("lockbroker/testing").startBroker()).address);
      hear();
    });
    const client = new Client({ address: await owner.next(), logger: quiet });
    await client.health();
    owner.child.kill("SIGKILL");
    owner.say();
    await assert.rejects(async () => {
      for (let i = 0; i < 300; i++) await client.health().then(() => sleep(100));
    }, /unavailable/);
  });
});
