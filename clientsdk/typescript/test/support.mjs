import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const packageRoot = fileURLToPath(new URL("..", import.meta.url));

/** Runs a program, and returns its output once it has exited by itself. It must warn of nothing. */
export async function run(program, args, { cwd = packageRoot, address, timeout = 120_000 } = {}) {
  const env = { ...process.env, LOCKBROKER_ADDR: address, NODE_TEST_CONTEXT: undefined };
  const { stdout, stderr } = await promisify(execFile)(program, args, { cwd, env, timeout });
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

export function blockEventLoop(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}
