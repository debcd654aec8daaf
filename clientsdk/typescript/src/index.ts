/// <reference lib="esnext.disposable" preserve="true" />

export { Client } from "./client.js";
export {
  BusyError,
  ClosedError,
  DeadlockError,
  DeniedError,
  InternalError,
  InvalidError,
  LimitError,
  LockbrokerError,
  LostError,
  MismatchError,
  ReleasedError,
  UnavailableError,
} from "./errors.js";
export type * from "./types.js";
