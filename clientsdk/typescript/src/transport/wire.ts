import { BinaryReader } from "@bufbuild/protobuf/wire";

/**
 * Reads every occurrence of one field of a protobuf message. This serves for the few fields that
 * are needed from gRPC's own messages, which are not part of the generated API.
 */
export function readField<T>(message: Uint8Array, field: number, read: (reader: BinaryReader) => T): T[] {
  const values: T[] = [];
  const reader = new BinaryReader(message);
  while (reader.pos < reader.len) {
    const [number, type] = reader.tag();
    if (number === field) values.push(read(reader));
    else reader.skip(type);
  }
  return values;
}
