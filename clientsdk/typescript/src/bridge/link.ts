import { ClosedError, messageOf } from "../errors.js";
import type { Settings } from "../settings.js";
import type { JobReport, SessionReport } from "./messages.js";
import { type Receiver, Thread } from "./thread.js";

/** The caller's side of a lease or a query. */
export interface Job extends Receiver<JobReport> {
  /** Ends it because the client is closing. Resolves when the brokers have heard, or within a second. */
  close(why: ClosedError): Promise<void>;
}

/** Where a job runs. */
export interface Place {
  thread: Thread;
  session: number;
  job: number;
}

/** One client's link to the background thread. Its jobs refer to it, so it is collected only when it has none. */
export class Link implements Receiver<SessionReport> {
  readonly #settings: Settings;
  readonly #jobs = new Set<Job>();
  #opened: { thread: Thread; session: number } | undefined;
  #reached = false;
  #closed: ClosedError | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Finds a place for a job, which must call `end` when it is done. */
  begin(job: Job): Place {
    if (this.#closed) throw this.#closed;
    const thread = Thread.current;
    if (this.#opened?.thread !== thread) {
      const { addresses, security, lookup } = this.#settings;
      const session = thread.open(this, { addresses, security, ownLookup: Boolean(lookup), reached: this.#reached });
      this.#opened = { thread, session };
    }
    const place = { thread, session: this.#opened.session, job: thread.begin(job) };
    this.#jobs.add(job);
    return place;
  }

  end(job: Job): void {
    this.#jobs.delete(job);
    this.#dropIfDone();
  }

  /** Ends every job. The session stays for as long as a lease may yet be released. */
  async close(): Promise<void> {
    const why = (this.#closed = new ClosedError("the lockbroker client is closed"));
    this.#dropIfDone();
    await Promise.all([...this.#jobs].map((job) => job.close(why)));
  }

  warn(message: string): void {
    try {
      this.#settings.logger.warn(`lockbroker: ${message}`);
    } catch {
      // A broken logger must not keep other reports, such as a loss, from their leases.
    }
  }

  receive(report: SessionReport): void {
    switch (report[0]) {
      case "reached":
        this.#reached = true;
        break;
      case "log":
        this.warn(report[2]);
        break;
      case "lookup":
        void this.#lookUp(report[2], report[3]);
    }
  }

  #dropIfDone(): void {
    if (this.#closed && this.#jobs.size === 0) this.#opened?.thread.drop(this.#opened.session);
  }

  async #lookUp(lookup: number, host: string): Promise<void> {
    const thread = this.#opened?.thread;
    try {
      thread?.send(["resolved", lookup, Array.from((await this.#settings.lookup?.(host)) ?? [], String)]);
    } catch (error) {
      thread?.send(["resolved", lookup, messageOf(error)]);
    }
  }
}
