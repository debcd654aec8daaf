// `lockbroker/testing`: a throwaway broker for an application's own tests. It needs no timers, so they may be fake.

/// <reference lib="esnext.disposable" preserve="true" />

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";

export interface DevBrokerOptions {
  /** `host:port` or `unix:///path`. By default a free port on loopback. */
  listen?: string | undefined;
  /** More of `lockbroker dev`'s flags. */
  flags?: readonly string[] | undefined;
  /** The path of `lockbroker`. By default it is found on `PATH`. */
  program?: string | undefined;
}

export interface DevBroker extends AsyncDisposable {
  /** For a client's `address`, or `LOCKBROKER_ADDR`. */
  readonly address: string;
  /** Kills the broker, and waits until it has gone. */
  readonly stop: () => Promise<void>;
}

// The pipe on standard input closes however this process ends.
const KILL_WITH_PARENT = 'exec 3<&0; (read _ <&3; kill -9 $$) >/dev/null 2>&1 & exec "$@"';

/** Starts `lockbroker dev`, which keeps locks in memory. It keeps no process alive, and ends with this one. */
export async function startBroker({
  listen = "127.0.0.1:0",
  flags = [],
  program = "lockbroker",
}: DevBrokerOptions = {}): Promise<DevBroker> {
  // The application's own settings, such as TLS files, are not for this broker.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("LOCKBROKER_")));
  const child = spawn("/bin/sh", ["-c", KILL_WITH_PARENT, "sh", program, "dev", "--listen", listen, ...flags], { env });
  const closed = once(child, "close");
  const pipes = [child.stdin, child.stdout, child.stderr] as Socket[];
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (log = (log + text).slice(-4096)));

  async function stop(): Promise<void> {
    for (const handle of [child, ...pipes]) handle.ref();
    child.stdin.destroy();
    await closed;
  }

  const lines = createInterface({ input: child.stdout });
  const [line] = (await Promise.race([once(lines, "line"), closed.then(() => [])])) as [string?];
  if (line === undefined) throw new Error(`${program} dev did not start: ${log.trim()}`);
  for (const handle of [child, ...pipes]) handle.unref();
  return { address: line.replace("listening on ", ""), stop, [Symbol.asyncDispose]: stop };
}
