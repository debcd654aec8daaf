// Installs the tarball from dist/ into an empty project. It needs the npm registry.

import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { startBroker } from "../examples/dev-broker.mjs";
import { directory, packageRoot, run } from "./support.mjs";

const TYPED = `
  import { BusyError, Client, type Lease } from "lockbroker";

  void (async () => {
    await using client = new Client();
    await using lease: Lease = await client.acquire("typed");
    const token: bigint = lease.token;
    console.log(typeof token, await client.tryAcquire("typed").catch((error) => error instanceof BusyError));
  })();`;

const ONE_COPY = `
  import { createRequire } from "node:module";
  import { LostError } from "lockbroker";

  console.log(createRequire(import.meta.url)("lockbroker").LostError === LostError);`;

test("the installed package", async (t) => {
  const { version } = JSON.parse(readFileSync(join(packageRoot, "package.json")));
  const cwd = directory(t, { "package.json": "{}", "esm.mts": TYPED, "commonjs.cts": TYPED, "one.mjs": ONE_COPY });
  await run("npm", ["install", "--ignore-scripts", join(packageRoot, `../../dist/lockbroker-${version}.tgz`)], { cwd });
  const { address, stop } = await startBroker();
  t.after(stop);

  await t.test("has types that check, and takes a lock from ESM and CommonJS", async () => {
    const tsc = join(packageRoot, "node_modules/.bin/tsc");
    await run(tsc, ["--strict", "--module", "node16", "--target", "es2022", "esm.mts", "commonjs.cts"], { cwd });
    assert.equal(await run("node", ["esm.mjs"], { cwd, address }), "bigint true\n");
    assert.equal(await run("node", ["commonjs.cjs"], { cwd, address }), "bigint true\n");
  });

  await t.test("has the same error classes in both", async () => {
    assert.equal(await run("node", ["one.mjs"], { cwd }), "true\n");
  });

  await t.test("serves a user's own test", async () => {
    cpSync(join(packageRoot, "examples"), cwd, { recursive: true });
    assert.match(await run("node", ["--test", "--test-reporter=tap", "your.test.mjs"], { cwd }), /# pass 1\n/);
  });

  await t.test("brings no ZooKeeper client", () => {
    const installed = Object.keys(JSON.parse(readFileSync(join(cwd, "package-lock.json"))).packages);
    assert.ok(installed.includes("node_modules/@grpc/grpc-js"));
    assert.deepEqual(
      installed.filter((name) => /zookeeper|\bzk/i.test(name)),
      [],
    );
  });
});
