import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/** Starts `lockbroker dev` from PATH, by default on a free port. */
export async function startBroker(listen = "127.0.0.1:0") {
  const child = spawn("lockbroker", ["dev", "--listen", listen], { stdio: ["ignore", "pipe", "inherit"] });
  await once(child, "spawn");
  const exited = once(child, "exit");
  for await (const line of createInterface({ input: child.stdout })) {
    const stop = async () => {
      child.kill("SIGKILL");
      await exited;
    };
    return { address: line.replace("listening on ", ""), stop };
  }
  throw new Error("lockbroker dev did not start");
}
