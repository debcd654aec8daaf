/** A throwaway broker for an application's tests. */
package com.github.lockbroker.testing;
