import assert from "node:assert/strict";
import { test } from "node:test";

import { isLocal, parseAddresses } from "../build/src/transport/address.js";
import { brokerText, keyOf, Rank } from "../build/src/transport/rank.js";
import { sharedData } from "./support.mjs";

const addresses = JSON.parse(sharedData("addresses.json"));
const ranking = JSON.parse(sharedData("ranking.json"));

test("addresses are read as people type them", () => {
  for (const { text, clean, local } of addresses.one) {
    const [address] = parseAddresses(text);
    assert.deepEqual([address.text, isLocal(address)], [clean, local]);
  }
  for (const { text, clean } of addresses.lists) {
    assert.deepEqual(
      parseAddresses(text).map((address) => address.text),
      clean,
    );
  }
});

test("a wrong address is explained", () => {
  for (const { text, message } of addresses.errors) {
    assert.throws(
      () => parseAddresses(text),
      (error) => error.kind === "invalid" && error.message.includes(message),
      text,
    );
  }
});

test("brokers are ranked as in every SDK", () => {
  for (const { name, broker, score } of ranking.scores) assert.equal(new Rank(broker).score(keyOf(name)), score);
  for (const { ip, port, broker } of ranking.resolved) assert.equal(brokerText(ip, port), broker);
  for (const { names, ranked } of ranking.rankings) {
    const ranks = ranked.toReversed().map((text) => new Rank(text));
    assert.deepEqual(
      ranks.sort((a, b) => a.compare(b, keyOf(names))).map(({ text }) => text),
      ranked,
    );
  }
});
