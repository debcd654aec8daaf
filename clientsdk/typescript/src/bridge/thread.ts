import { AsyncResource } from "node:async_hooks";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";

import { clockMemory } from "../clock.js";
import { InternalError, LimitError, messageOf } from "../errors.js";
import { Deadlines, MAX_JOBS } from "./deadlines.js";
import {
  type Command,
  type JobReport,
  Outbox,
  type Report,
  type SessionReport,
  type SessionSettings,
  type ThreadData,
} from "./messages.js";

/** All of background/main.ts as one script, so that a bundle needs no file beside it. build.mjs fills it in. */
declare const BACKGROUND_SCRIPT: string;

// How long an exit waits for brokers to hear of it.
const EXIT_PATIENCE_MS = 500;

// The thread must not inherit, and so keep, the AsyncLocalStorage of whichever request starts it.
// Destroying this at once keeps it from being reported as an open handle, and its context stays usable.
const moduleContext = new AsyncResource("lockbroker").emitDestroy();

export interface Receiver<T> {
  receive(report: T): void;
}

/**
 * The caller's handle on the background thread, which has all the sockets and timers. Clients share
 * one. It starts on first use, keeps the process alive only while it has a job, and ends when idle.
 */
export class Thread {
  static #current: Thread | undefined;

  readonly deadlines = new Deadlines();
  readonly #exitTold = new Int32Array(new SharedArrayBuffer(4));
  readonly #worker: Worker;
  readonly #port: MessagePort;
  readonly #outbox: Outbox<Command>;

  readonly #jobs: (Receiver<JobReport> | undefined)[] = [];
  readonly #freeJobs: number[] = [];
  readonly #keepingAlive = new Set<number>();
  readonly #sessions = new Map<number, WeakRef<Receiver<SessionReport>>>();
  readonly #collected = new FinalizationRegistry<number>((session) => this.drop(session));
  #lastSession = 0;

  static get current(): Thread {
    try {
      return (Thread.#current ??= moduleContext.runInAsyncScope(() => new Thread()));
    } catch (cause) {
      throw new InternalError(`the lockbroker client cannot start its worker thread: ${messageOf(cause)}`, { cause });
    }
  }

  private constructor() {
    const { port1, port2 } = new MessageChannel();
    const workerData: ThreadData = {
      port: port2,
      clock: clockMemory,
      deadlines: this.deadlines.memory,
      exitTold: this.#exitTold.buffer,
    };
    this.#worker = new Worker(BACKGROUND_SCRIPT, {
      name: "lockbroker",
      eval: true,
      workerData,
      transferList: [port2],
      // The application's preloads and loaders stay out, and its standard streams are left alone.
      execArgv: [],
      env: { ...process.env, NODE_OPTIONS: "" },
      stdout: true,
      stderr: true,
    });
    this.#worker.on("error", (error) => this.#stop(messageOf(error)));
    this.#worker.on("exit", () => this.#stop("it was terminated"));
    this.#worker.unref();
    this.#port = port1.on("message", (reports: Report[]) => {
      for (const report of reports) this.#receive(report);
    });
    this.#port.unref();
    this.#outbox = new Outbox(port1);
    process.on("exit", this.#onExit);
  }

  send(command: Command): void {
    this.#outbox.send(command);
  }

  /** Returns the session's number. It is dropped if its receiver is collected. */
  open(receiver: Receiver<SessionReport>, settings: SessionSettings): number {
    const session = ++this.#lastSession;
    this.#sessions.set(session, new WeakRef(receiver));
    this.#collected.register(receiver, session);
    this.send(["open", session, settings]);
    return session;
  }

  drop(session: number): void {
    if (this.#sessions.delete(session)) this.send(["drop", session]);
  }

  /** Returns a number for a job, whose first command must follow. */
  begin(receiver: Receiver<JobReport>): number {
    if (this.#busy === MAX_JOBS) throw new LimitError(`a thread can have at most ${MAX_JOBS} leases and calls at once`);
    const job = this.#freeJobs.pop() ?? this.#jobs.length;
    this.#jobs[job] = receiver;
    this.keepAlive(job, true);
    return job;
  }

  /** Says whether a job keeps the process alive, as it does at first. */
  keepAlive(job: number, keep: boolean): void {
    if (keep) this.#keepingAlive.add(job);
    else this.#keepingAlive.delete(job);
    if (this.#keepingAlive.size > 0) this.#port.ref();
    else this.#port.unref();
  }

  get #busy(): number {
    return this.#jobs.length - this.#freeJobs.length;
  }

  #receive(report: Report): void {
    if (report[0] === "idle") {
      if (this.#busy === 0) this.#stop("it was idle");
    } else if (report[0] === "reached" || report[0] === "log" || report[0] === "lookup") {
      this.#sessions.get(report[1])?.deref()?.receive(report);
    } else {
      const [kind, job] = report;
      const receiver = this.#jobs[job];
      receiver?.receive(report);
      if (receiver && kind === "done") this.#free(job);
    }
  }

  #free(job: number): void {
    this.#jobs[job] = undefined;
    this.#freeJobs.push(job);
    this.keepAlive(job, false);
  }

  #stop(why: string): void {
    if (Thread.#current !== this) return;
    Thread.#current = undefined;
    process.off("exit", this.#onExit);
    const message = `the lockbroker client's worker thread ended: ${why}`;
    for (const job of this.#jobs.keys()) this.#receive(["done", job, { kind: "internal", message }]);
    this.#port.close();
    void this.#worker.terminate();
  }

  /** Later exit listeners may still be using a lock, so this releases nothing. The thread runs on until they end. */
  readonly #onExit = (): void => {
    const busy = this.#busy > 0;
    this.send(["exit"]);
    this.#outbox.flush();
    if (busy) Atomics.wait(this.#exitTold, 0, 0, EXIT_PATIENCE_MS);
  };
}
