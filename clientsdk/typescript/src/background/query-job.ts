import type { Command, Order } from "../bridge/messages.js";
import type { Fault } from "../errors.js";
import { Latch } from "../latch.js";
import type { Context } from "./search.js";
import { Refusal } from "../transport/failure.js";
import type { Host, Job } from "./job.js";
import { queries } from "./queries.js";
import type { Session } from "./session.js";

type Query = (context: Context, ...args: unknown[]) => Promise<unknown> | AsyncIterable<unknown>;

/** Runs one query. After each answer of a stream, it waits to be asked for the next. */
export class QueryJob implements Job {
  readonly #cancel = new AbortController();
  #asked: Latch | undefined;

  constructor(
    private readonly command: Extract<Command, { 0: "query" }>,
    private readonly session: Session,
    private readonly host: Host,
  ) {}

  start(): void {
    const done = (fault?: Fault): void => this.host.report(["done", this.command[1], fault]);
    this.#run().then(
      () => done(),
      (error: unknown) => done(Refusal.faultOf(error)),
    );
  }

  obey(order: Order): void {
    if (order === "cancel") this.#cancel.abort();
    this.#asked?.open();
  }

  async #run(): Promise<void> {
    const [, job, , trace, name, args] = this.command;
    const { brokers, log } = this.session;
    const { signal } = this.#cancel;
    const answers = (queries[name as keyof typeof queries] as Query)({ brokers, log, signal, trace }, ...args);
    if (answers instanceof Promise) return this.host.report(["answer", job, await answers]);
    for await (const answer of answers) {
      this.host.report(["answer", job, answer]);
      if (!signal.aborted) await (this.#asked = new Latch()).opened;
    }
  }
}
