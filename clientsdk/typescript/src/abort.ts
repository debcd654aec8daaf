const subscribers = new WeakMap<EventTarget, Set<() => void>>();

function notify(this: EventTarget): void {
  for (const listener of subscribers.get(this) ?? []) listener();
}

/**
 * Calls `listener` if the signal aborts later, and returns a function that undoes this. A signal
 * gets one real listener, as Node warns of a leak past ten, and thousands of waits may share it.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): (() => void) | undefined {
  if (!signal) return undefined;
  const listeners = subscribers.get(signal) ?? new Set();
  subscribers.set(signal, listeners.add(listener));
  signal.addEventListener("abort", notify);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener("abort", notify);
  };
}

/** Waits for a promise, or throws the signal's reason if it aborts first. */
export async function unlessAborted(promise: Promise<unknown>, signal: AbortSignal | undefined): Promise<void> {
  signal?.throwIfAborted();
  let stop: (() => void) | undefined;
  try {
    await new Promise<unknown>((resolve, reject) => {
      stop = onAbort(signal, () => resolve(undefined));
      promise.then(resolve, reject);
    });
  } finally {
    stop?.();
  }
  signal?.throwIfAborted();
}
