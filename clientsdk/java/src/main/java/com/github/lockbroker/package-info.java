/** Distributed locks, semaphores and elections. Start at {@link com.github.lockbroker.LockClient}. */
package com.github.lockbroker;
