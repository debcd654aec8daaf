package com.github.lockbroker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.function.Supplier;

/** What a client gives the requests that do not say. The owner is a supplier, since it may name the calling thread. */
record Defaults(com.google.protobuf.Duration ttl, Supplier<String> owner, boolean failOnDeadlock) {
  private static final int MAX_PART = 80;

  /** Returns a supplier of host/program/pid/thread, within the API's 256 bytes. */
  static Supplier<String> threadOwner() {
    // The main class or jar, without its directory or arguments.
    String program = System.getProperty("sun.java.command", "java").split(" ", 2)[0].replaceFirst(".*[/\\\\]", "");
    String process = shorten(hostName()) + "/" + shorten(program) + "/" + ProcessHandle.current().pid() + "/";
    return () -> {
      Thread thread = Thread.currentThread();
      return process + (thread.getName().isEmpty() ? "thread-" + thread.getId() : shorten(thread.getName()));
    };
  }

  private static String hostName() {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException e) {
      return e.getMessage().split(":", 2)[0]; // It starts with the name that did not resolve.
    }
  }

  /** Keeps the end, where a pool numbers its threads and a class has its own name. */
  private static String shorten(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    int start = Math.max(bytes.length - MAX_PART, 0);
    while (start < bytes.length && (bytes[start] & 0xc0) == 0x80) { // That is inside a character.
      start++;
    }
    return new String(bytes, start, bytes.length - start, UTF_8);
  }
}
