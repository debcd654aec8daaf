/**
 * Internal: addresses, credentials and connections. Unless a class says otherwise, it is used only
 * on the client's {@link com.github.lockbroker.transport.Loop}.
 */
package com.github.lockbroker.transport;
