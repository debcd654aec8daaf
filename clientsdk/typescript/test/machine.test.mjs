import assert from "node:assert/strict";
import { test } from "node:test";

import { sharedData } from "./support.mjs";
import { play } from "./transcript.mjs";

const transcripts = ["transcripts.txt", "transcripts-durable.txt"].flatMap((file) =>
  sharedData(file)
    .replaceAll(/^#.*\n/gm, "")
    .trim()
    .split("\n\n"),
);
assert.ok(transcripts.length > 1);

for (const transcript of transcripts) {
  const [title, ...lines] = transcript.split("\n");
  test(title, () => play(lines));
}
