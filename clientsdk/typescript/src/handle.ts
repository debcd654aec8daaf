import type { HandleState } from "./background/handles.js";
import type { Link } from "./bridge/link.js";
import { ask } from "./bridge/query.js";
import { now } from "./clock.js";
import { InvalidError, type LockbrokerError, LostError, ReleasedError } from "./errors.js";
import { signalOf } from "./input.js";
import { lossMessage } from "./loss.js";
import { tokensOf, toJSON } from "./results.js";
import type { CallOptions, Handle } from "./types.js";

// A ticket and then each name, in base64url.
const TEXT = /^lb1(\.[\w-]{2,}){2,}$/;
// Above the length of a text with the longest names.
const MAX_TEXT = 48 << 10;

/** Its errors never show the text, which may be nearly right. */
export function parseHandle(given: unknown): HandleState {
  if (typeof given !== "string") throw new InvalidError("a lease's text must be a string");
  const text = given.trim();
  if (text.length > MAX_TEXT || !TEXT.test(text)) {
    throw new InvalidError("the text is not that of a lease, or has been cut short");
  }
  const [, , ...names] = text.split(".");
  return {
    text,
    names: names.map((name) => Buffer.from(name, "base64url").toString()),
    tokens: [],
    deadline: -Infinity,
  };
}

/** The text is in a private field, where no way of printing an object finds it. */
export class LeaseHandle implements Handle {
  readonly name: string;
  readonly names: readonly string[];
  token = 0n;
  tokens: readonly bigint[] = [];

  readonly #link: Link;
  #state: HandleState;
  #ended: LockbrokerError | undefined;

  constructor(link: Link, state: HandleState) {
    this.name = state.names[0] ?? "";
    this.names = Object.freeze([...state.names]);
    this.#link = link;
    this.#state = state;
    this.#update(state);
  }

  get held(): boolean {
    return this.remainingMs > 0;
  }

  get remainingMs(): number {
    return this.#ended ? 0 : Math.max(this.#state.deadline - now(), 0);
  }

  text(): string {
    return this.#state.text;
  }

  async renew(options: CallOptions = {}): Promise<void> {
    const signal = signalOf(options);
    try {
      if (!this.#ended) this.#update(await ask(this.#link, signal, "renewLease", this.#state));
    } catch (error) {
      // A signal's reason may be the loss of another lock.
      if (!(error instanceof LostError) || error === signal?.reason) throw error;
      this.#ended ??= new LostError(lossMessage(this.name, error.message), { reason: error.reason });
    }
    if (this.#ended) throw this.#ended;
  }

  async release(options: CallOptions = {}): Promise<boolean> {
    const signal = signalOf(options);
    this.#ended ??= new ReleasedError(`lock ${JSON.stringify(this.name)} was released`);
    return ask(this.#link, signal, "releaseLease", this.#state);
  }

  toJSON(): object {
    return toJSON.call(this);
  }

  /** Renewals may be answered out of order. */
  #update(state: HandleState): void {
    if (state.deadline > this.#state.deadline) this.#state = state;
    this.token = state.tokens[0] ?? 0n;
    this.tokens = Object.freeze(tokensOf(state.tokens));
  }
}
