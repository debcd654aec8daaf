// Runs the adapter in a worker thread.

import { Worker } from "node:worker_threads";

const worker = new Worker(new URL("main.mjs", import.meta.url), { stdin: true });
worker.on("exit", (code) => process.exit(code));
if (worker.stdin) process.stdin.pipe(worker.stdin);
