// Installs the package into empty projects outside the checkout, and runs real tools and programs with it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

import { build } from "esbuild";
import { BusyError, Client } from "lockbroker";
import { startBroker } from "lockbroker/testing";

import webpack from "./apps/node_modules/webpack/lib/index.js";
import { directory, environment, packageRoot, program, run } from "./support.mjs";

const checkout = join(packageRoot, "../..");
const apps = join(packageRoot, "test/apps");

const TYPED = `
  import { BusyError, Client, type Lease } from "lockbroker";
  import { startBroker } from "lockbroker/testing";

  void (async () => {
    await using broker = await startBroker();
    await using client = new Client({ address: broker.address });
    await using lease: Lease = await client.acquire("typed");
    const token: bigint = lease.token;
    console.log(typeof token, await client.tryAcquire("typed").catch((error) => error instanceof BusyError));
  })();`;

const ONE_COPY = `
  import { createRequire } from "node:module";
  import { LostError } from "lockbroker";

  console.log(createRequire(import.meta.url)("lockbroker").LostError === LostError);`;

const { address, stop } = await startBroker();
after(stop);

async function install(t, spec) {
  const cwd = directory(t, { "package.json": "{}", "esm.mts": TYPED, "commonjs.cts": TYPED, "one.mjs": ONE_COPY });
  await run("npm", ["install", "--no-audit", "--prefer-offline", spec], { cwd, timeout: 300_000 });
  for (const file of ["service.mjs", "timers.suite.cjs", "jest.test.cjs", "vitest.test.mjs"]) {
    cpSync(join(apps, file), join(cwd, file));
  }
  cpSync(join(packageRoot, "examples"), cwd, { recursive: true });
  return cwd;
}

/** Starts the service, has it work once, and checks its answer. `meanwhile` runs while it holds the lock. */
async function useService(t, path, name, seconds, meanwhile) {
  const service = spawn("node", [path], { cwd: "/", env: environment(address), stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => service.kill("SIGKILL"));
  const exited = once(service, "exit");
  const { value: port } = await createInterface({ input: service.stdout })[Symbol.asyncIterator]().next();
  const response = await fetch(`http://127.0.0.1:${port}/?${new URLSearchParams({ name, seconds })}`);
  await meanwhile?.();
  const { held, lease, lock } = await response.json();
  assert.deepEqual([held, lock.holders[0].token], [true, lease.token]);
  assert.deepEqual(await exited, [0, null]);
}

function esbuild(format) {
  return (entry, outfile) =>
    build({ entryPoints: [entry], outfile, format, bundle: true, minify: true, platform: "node" });
}

const BUNDLERS = {
  "esbuild.mjs": esbuild("esm"),
  "esbuild.cjs": esbuild("cjs"),
  async "webpack.cjs"(entry, outfile) {
    const output = { path: join(outfile, ".."), filename: "webpack.cjs" };
    const { compilation } = await promisify(webpack)({ entry, output, mode: "production", target: "node" });
    assert.deepEqual(
      [compilation.errors, compilation.warnings, Object.keys(compilation.assets)],
      [[], [], ["webpack.cjs"]],
    );
  },
};

describe("the package", { concurrency: true }, () => {
  test("from the tarball", { concurrency: 2 }, async (t) => {
    const { version } = JSON.parse(readFileSync(join(packageRoot, "package.json")));
    const cwd = await install(t, join(checkout, `dist/lockbroker-${version}.tgz`));
    const checks = {
      async "keeps a lock through 25 s of execSync in a bundled service, with default settings"(t) {
        const path = join(directory(t), "service.mjs");
        await esbuild("esm")(join(cwd, "service.mjs"), path);
        const rival = () => assert.rejects(new Client({ address }).acquire("long", { waitMs: 15_000 }), BusyError);
        await useService(t, path, "long", 25, rival);
      },

      async "works bundled, with no file beside the bundle"(t) {
        for (const [file, bundle] of Object.entries(BUNDLERS)) {
          const path = join(directory(t), file);
          await bundle(join(cwd, "service.mjs"), path);
          await useService(t, path, file, 0);
        }
      },

      async "has types that check, and takes a lock from ESM and CommonJS"() {
        const tsc = join(packageRoot, "node_modules/.bin/tsc");
        await run(tsc, ["--strict", "--module", "node16", "--target", "es2022", "esm.mts", "commonjs.cts"], { cwd });
        assert.equal(await run("node", ["esm.mjs"], { cwd }), "bigint true\n");
        assert.equal(await run("node", ["commonjs.cjs"], { cwd }), "bigint true\n");
      },

      async "has the same error classes in both"() {
        assert.equal(await run("node", ["one.mjs"], { cwd }), "true\n");
      },

      async "serves a user's own test"() {
        assert.match(await run("node", ["--test", "--test-reporter=tap", "your.test.mjs"], { cwd }), /# pass 1\n/);
      },

      async "works under Jest's fake timers, and leaves no handle open"() {
        const args = ["--json", "--detectOpenHandles", "--testTimeout=60000", "--testRegex=jest.test.cjs"];
        const { numPassedTests, openHandles } = JSON.parse(
          await run(join(apps, "node_modules/.bin/jest"), args, { cwd }),
        );
        assert.deepEqual([numPassedTests, openHandles], [3, []]);
      },

      async "works under Vitest's fake timers, in processes and in threads"() {
        for (const pool of ["forks", "threads"]) {
          const args = ["run", "vitest.test", "--globals", `--pool=${pool}`, "--testTimeout=60000", "--reporter=json"];
          assert.equal(JSON.parse(await run(join(apps, "node_modules/.bin/vitest"), args, { cwd })).numPassedTests, 3);
        }
      },

      "brings no other package"() {
        const { packages } = JSON.parse(readFileSync(join(cwd, "package-lock.json")));
        assert.deepEqual(Object.keys(packages), ["", "node_modules/lockbroker"]);
      },
    };
    await Promise.all(Object.entries(checks).map(([name, check]) => t.test(name, check)));
  });

  test(
    "waits no longer than 20 s for a long lease's release, and lets the process end",
    { timeout: 90_000 },
    async (t) => {
      const dying = await startBroker();
      const holder = program(t, dying.address, async ({ Client, tell, hear }) => {
        const client = new Client({ ttlMs: 3_600_000 });
        const lease = await client.acquire("overdue");
        tell("holding");
        hear();
        for (let i = 0; i < 2; i++) tell(await lease.release().catch(({ kind }) => kind));
        tell(await client.close().then(() => "closed"));
      });
      await holder.next();
      await dying.stop();
      holder.say();
      for (const said of ["unavailable", "unavailable", "closed"]) assert.equal(await holder.next(), said);
      assert.deepEqual(await holder.exited, [0, null]);
    },
  );

  test("from a git URL, as last committed", async (t) => {
    const head = (await run("git", ["rev-parse", "HEAD"])).trim();
    const cwd = await install(t, `git+${pathToFileURL(checkout)}#${head}::path:clientsdk/typescript`);
    await useService(t, join(cwd, "service.mjs"), "git", 0);
  });
});
