import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const packageRoot = fileURLToPath(new URL("..", import.meta.url));

/** A logger for clients that are meant to have trouble. */
export const quiet = { warn() {} };

export const environment = (address) => ({ ...process.env, LOCKBROKER_ADDR: address, NODE_TEST_CONTEXT: undefined });

/** Runs a program, and returns its output once it has exited by itself. It must warn of nothing. */
export async function run(program, args, { cwd = packageRoot, address, timeout = 120_000 } = {}) {
  const { stdout, stderr } = await promisify(execFile)(program, args, { cwd, env: environment(address), timeout });
  if (program === "node" && stderr) throw new Error(stderr);
  return stdout;
}

/** Returns a directory that holds the given files and lasts as long as the test. */
export function directory(t, files = {}) {
  const path = mkdtempSync(join(tmpdir(), "lockbroker-"));
  t.after(() => rmSync(path, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(path, name), content);
  return path;
}

/**
 * Runs a function in a process of its own, which may use nothing from around it. It is passed the package and
 * some helpers. `next()` returns what it has passed to `tell`.
 */
export function program(t, address, main, flags = []) {
  const script = `(${main})({
    ...require("lockbroker"),
    tell: (value) => require("node:fs").writeSync(1, JSON.stringify(value) + "\\n"),
    hear: () => require("node:child_process").execSync("head -n 1", { stdio: [0, "pipe", 2] }),
  })`;
  const child = spawn("node", [...flags, "-e", script], { cwd: packageRoot, env: environment(address) });
  t.after(() => child.kill("SIGKILL"));
  const exited = once(child, "exit");
  const errors = text(child.stderr);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value ?? assert.fail(`it ended: ${await errors}`));
  return { child, exited, next, say: () => child.stdin.write("\n") };
}

export function sharedData(file) {
  return readFileSync(join(packageRoot, "../testdata", file), "utf8");
}

/** Wraps a message as gRPC does. */
export function frame(message) {
  const bytes = Buffer.concat([Buffer.alloc(5), message]);
  bytes.writeUInt32BE(message.length, 1);
  return bytes;
}
