/* global vi */
import suite from "./timers.suite.cjs";

suite(vi, () => Promise.all([import("lockbroker"), import("lockbroker/testing")]));
