// The background thread. It has every socket and timer, so heartbeats go on while the caller's event loop is blocked.

import { workerData } from "node:worker_threads";

import { Deadlines } from "../bridge/deadlines.js";
import { type Command, Outbox, type Report, type ThreadData } from "../bridge/messages.js";
import { followClock, onSuspend } from "../clock.js";
import { Reason } from "../generated/lockbroker/v1/lock.js";
import { Driver } from "./driver.js";
import type { Host, Job } from "./job.js";
import { Lookups } from "./lookups.js";
import { QueryJob } from "./query-job.js";
import { Session } from "./session.js";
import { TakeJob } from "./take-job.js";

// An idle thread costs some megabytes, and a new one some tens of milliseconds.
const IDLE_SECONDS = { withClients: 60, without: 1 };

const { port, clock, deadlines, exitTold } = workerData as ThreadData;
followClock(clock);

const outbox = new Outbox<Report>(port);
const sessions = new Map<number, Session>();
const jobs = new Map<number, Job>();
let idleSeconds = 0;

const host: Host = {
  deadlines: new Deadlines(deadlines),
  report(report) {
    if (report[0] === "done") jobs.delete(report[1]);
    outbox.send(report);
  },
};
const lookups = new Lookups(host);

function obey(command: Command): void {
  switch (command[0]) {
    case "open":
      sessions.set(command[1], new Session(command[1], command[2], host, lookups));
      break;
    case "drop":
      sessions.get(command[1])?.brokers.disconnect();
      sessions.delete(command[1]);
      break;
    case "resolved":
      lookups.settle(command[1], command[2]);
      break;
    case "acquire":
    case "take":
    case "query": {
      const session = sessions.get(command[2]);
      if (!session) throw new Error(`session ${command[2]} is not open`);
      const job = newJob(command, session);
      jobs.set(command[1], job);
      job.start();
      break;
    }
    case "exit":
      void exit();
      break;
    case "release":
    case "downgrade":
    case "abandon":
    case "lapse":
    case "next":
    case "cancel":
      jobs.get(command[1])?.obey(command[0]);
  }
}

function newJob(command: Extract<Command, { 0: "acquire" | "take" | "query" }>, session: Session): Job {
  if (command[0] === "acquire") return new Driver(command, session, host);
  return command[0] === "take" ? new TakeJob(command, session, host) : new QueryJob(command, session, host);
}

async function exit(): Promise<void> {
  await Promise.all([...jobs.values()].map(async (job) => job.exit?.()));
  const told = new Int32Array(exitTold);
  Atomics.store(told, 0, 1);
  Atomics.notify(told, 0);
}

port.on("message", (commands: Command[]) => {
  idleSeconds = 0;
  for (const command of commands) obey(command);
});

onSuspend(() => {
  for (const job of jobs.values()) job.wake?.();
});

setInterval(() => {
  if (jobs.size > 0) idleSeconds = 0;
  else if (++idleSeconds > IDLE_SECONDS[sessions.size > 0 ? "withClients" : "without"]) outbox.send(["idle"]);
}, 1000);

// After a crash the sockets close, and a Unix socket's closing frees its locks at once.
process.on("exit", () => {
  for (const job of jobs.keys()) host.deadlines.lose(job, Reason.INTERNAL);
});
