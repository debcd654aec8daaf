import { BinaryReader } from "@bufbuild/protobuf/wire";

import { Deadlock, LockState } from "../generated/lockbroker/v1/lock.js";

/** What a busy refusal may come with. */
export interface Details {
  lock?: LockState | undefined;
  deadlock?: Deadlock | undefined;
}

// Field numbers of google.rpc.Status and google.protobuf.Any.
const DETAILS = 3;
const TYPE_URL = 1;
const VALUE = 2;

/** Reads the trailer `grpc-status-details-bin`. A status stands without it, so one that is damaged is left out. */
export function readDetails(base64: string): Details {
  const details: Details = {};
  try {
    for (const any of fields(Buffer.from(base64, "base64"), DETAILS)) {
      const type = Buffer.concat(fields(any, TYPE_URL)).toString();
      const value = Buffer.concat(fields(any, VALUE));
      if (type.endsWith("/lockbroker.v1.LockState")) details.lock = LockState.decode(value);
      if (type.endsWith("/lockbroker.v1.Deadlock")) details.deadlock = Deadlock.decode(value);
    }
    return details;
  } catch {
    return {};
  }
}

function fields(message: Uint8Array, wanted: number): Uint8Array[] {
  const found = [];
  for (const reader = new BinaryReader(message); reader.pos < reader.len;) {
    const [field, wireType] = reader.tag();
    if (field === wanted) found.push(reader.bytes());
    else reader.skip(wireType);
  }
  return found;
}
