import { setTimeout as sleep } from "node:timers/promises";

import type { Command, Order } from "../bridge/messages.js";
import type { Fault } from "../errors.js";
import { Latch } from "../latch.js";
import { Refusal } from "../transport/failure.js";
import { HandleRequest } from "./handle-request.js";
import { CLOSE_GRACE_MS, type Host, type Job } from "./job.js";
import type { Session } from "./session.js";

// How long a caller that gets no handle waits for its request to be undone.
const UNDO_GRACE_MS = 2000;

/** Takes a lock for a handle. Unless the caller accepts that, with "next", the request is undone. */
export class TakeJob implements Job {
  readonly #cancel = new AbortController();
  readonly #ordered = new Latch();
  readonly #done = new Latch();
  #firstOrder: Order | undefined;
  #phase: "awaited" | "overdue" | "done" = "awaited";

  constructor(
    private readonly command: Extract<Command, { 0: "take" }>,
    private readonly session: Session,
    private readonly host: Host,
  ) {}

  start(): void {
    void this.#run();
  }

  obey(order: Order): void {
    this.#firstOrder ??= order;
    this.#ordered.open();
    this.#cancel.abort();
    if (order === "abandon") void this.#letCallerGo(CLOSE_GRACE_MS);
  }

  exit(): Promise<void> {
    this.obey("cancel");
    return this.#done.opened;
  }

  async #run(): Promise<void> {
    const [, job, , trace, scope, ...lockRequest] = this.command;
    const { brokers, log } = this.session;
    const request = new HandleRequest(scope, lockRequest);
    let fault: Fault | undefined;
    try {
      this.host.report(["answer", job, await request.acquire({ brokers, log, trace, signal: this.#cancel.signal })]);
      await this.#ordered.opened;
    } catch (error) {
      fault = Refusal.faultOf(error);
    }
    if (this.#firstOrder !== "next") {
      void this.#letCallerGo(UNDO_GRACE_MS, fault);
      await request.undo({ brokers, log, trace, signal: new AbortController().signal });
    }
    this.#phase = "done";
    this.host.report(["done", job, fault]);
    this.#done.open();
  }

  async #letCallerGo(grace: number, fault?: Fault): Promise<void> {
    await sleep(grace);
    if (this.#phase !== "awaited") return;
    this.#phase = "overdue";
    this.host.report(["overdue", this.command[1], fault]);
  }
}
