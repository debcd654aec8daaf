// The same tests for Jest and for Vitest, with every timer and clock fake from before the package is loaded.
/* global afterAll, beforeAll, expect, test */

module.exports = (timers, load) => {
  timers.useFakeTimers();
  let lockbroker, broker, client;

  beforeAll(async () => {
    const [main, { startBroker }] = await load();
    lockbroker = main;
    broker = await startBroker();
    client = new lockbroker.Client({ address: broker.address, logger: { warn() {} } });
  });
  afterAll(() => client.close().finally(broker.stop));

  test("a lock is taken and kept, however fake time moves", async () => {
    await client.withLock("job", async (lease) => {
      timers.advanceTimersByTime(3_600_000);
      timers.setSystemTime(new Date("2100-01-01"));
      expect(await client.check("job", lease.token)).toBe(true);
      expect([lease.held, timers.getTimerCount()]).toStrictEqual([true, 0]);
    });
  });

  test("a wait runs out in real time, and results are native", async () => {
    await client.withLock("job", { owner: "first" }, async ({ token }) => {
      const error = await client.acquire("job", { waitMs: 100 }).catch((error) => error);
      expect(error).toBeInstanceOf(lockbroker.BusyError);
      expect(error.holders).toStrictEqual([
        expect.objectContaining({ owner: "first", token, since: expect.any(Date) }),
      ]);
      const { waiters, holders } = await client.inspect("job");
      expect([waiters, JSON.parse(JSON.stringify(holders))[0].token]).toStrictEqual([[], String(token)]);
    });
  });

  test("a leader pauses and campaigns again", async () => {
    const controller = new AbortController();
    const terms = [() => client.revoke("leader"), () => controller.abort()];
    await client.lead("leader", "me", { signal: controller.signal, started: () => terms.shift()() });
    expect(terms).toStrictEqual([]);
  });
};
