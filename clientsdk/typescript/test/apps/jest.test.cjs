/* global jest */
require("./timers.suite.cjs")(jest, () => [require("lockbroker"), require("lockbroker/testing")]);
