const QUIET_MS = 10_000;

/** Logs the first of a kind at once, and then at most a line in a while, as thousands of leases may share one fate. */
export class Log {
  readonly #quiet = new Map<string, { count: number; latest: () => string }>();

  constructor(private readonly write: (message: string) => void) {}

  retrying(name: string, why: () => string): void {
    this.warn("retrying", () => `a request for ${JSON.stringify(name)} has failed, and will be tried again: ${why()}`);
  }

  warn(kind: string, message: () => string): void {
    const held = this.#quiet.get(kind);
    if (held) {
      held.count++;
      held.latest = message;
      return;
    }
    this.write(message());
    const since = { count: 0, latest: message };
    this.#quiet.set(kind, since);
    setTimeout(() => {
      this.#quiet.delete(kind);
      const others = since.count > 1 ? ` (and ${since.count - 1} more like it)` : "";
      if (since.count > 0) this.warn(kind, () => since.latest() + others);
    }, QUIET_MS);
  }
}
