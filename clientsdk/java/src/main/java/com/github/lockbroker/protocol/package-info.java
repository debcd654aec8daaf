/**
 * Internal: the client's side of one timed lease, as a state machine with no I/O, threads or clock.
 * It mirrors the Go SDK's protocol package, whose documentation has the state table.
 */
package com.github.lockbroker.protocol;
