import { onAbort } from "../abort.js";
import type { queries } from "../background/queries.js";
import { errorOf, type Fault } from "../errors.js";
import { Latch } from "../latch.js";
import { currentTrace } from "../trace.js";
import type { Job, Link, Place } from "./link.js";
import type { JobReport } from "./messages.js";

type Queries = typeof queries;
type Name = keyof Queries;
type Args<N extends Name> = Parameters<Queries[N]> extends [unknown, ...infer Rest] ? Rest : never;
type Answer<N extends Name> = ReturnType<Queries[N]> extends AsyncIterable<infer T> | Promise<infer T> ? T : never;

/** Runs a query that has one answer. */
export async function ask<N extends Name>(
  link: Link,
  signal: AbortSignal | undefined,
  name: N,
  ...args: Args<N>
): Promise<Answer<N>> {
  return (await new Query(link, signal, name, args).read())?.value as Answer<N>;
}

/** Runs a query that has many answers. Each is fetched only when it is asked for, so it is the latest. */
export async function* follow<N extends Name>(
  link: Link,
  signal: AbortSignal | undefined,
  name: N,
  ...args: Args<N>
): AsyncGenerator<Answer<N>, void> {
  const query = new Query(link, signal, name, args);
  try {
    for (let answer; (answer = await query.read()); query.order("next")) yield answer.value as Answer<N>;
  } finally {
    query.order("cancel");
  }
}

class Query implements Job {
  readonly #link: Link;
  readonly #place: Place;
  readonly #stopListening: (() => void) | undefined;
  #changed = new Latch();
  #unread: { value: unknown } | undefined;
  #cancelled: { why: unknown } | undefined;
  #done: { fault: Fault | undefined } | undefined;

  constructor(link: Link, signal: AbortSignal | undefined, name: Name, args: unknown[]) {
    signal?.throwIfAborted();
    this.#link = link;
    const { thread, job, session } = (this.#place = link.begin(this));
    thread.send(["query", job, session, currentTrace(), name, args]);
    this.#stopListening = onAbort(signal, () => this.#cancel(signal?.reason));
  }

  /** Returns the next answer, or undefined after the last. */
  async read(): Promise<{ value: unknown } | undefined> {
    while (!this.#cancelled && !this.#unread && !this.#done) await (this.#changed = new Latch()).opened;
    if (this.#cancelled) throw this.#cancelled.why;
    const unread = this.#unread;
    this.#unread = undefined;
    if (!unread && this.#done?.fault) throw errorOf(this.#done.fault);
    return unread;
  }

  order(order: "next" | "cancel"): void {
    if (!this.#done) this.#place.thread.send([order, this.#place.job]);
  }

  close(why: unknown): Promise<void> {
    this.#cancel(why);
    return Promise.resolve();
  }

  receive(report: JobReport): void {
    if (report[0] === "answer") this.#unread = { value: report[2] };
    if (report[0] === "done") {
      this.#done = { fault: report[2] };
      this.#stopListening?.();
      this.#link.end(this);
    }
    this.#changed.open();
  }

  #cancel(why: unknown): void {
    this.#cancelled ??= { why };
    this.order("cancel");
    this.#changed.open();
  }
}
