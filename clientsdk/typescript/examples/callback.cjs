// The callback form in CommonJS. It needs no compiler.

const { Client } = require("lockbroker");

const client = new Client();

client
  .withLock(["accounts/ada", "accounts/bo"], { waitMs: 30_000 }, (lease) => `transferred under ${lease.names}`)
  .then(console.log);
