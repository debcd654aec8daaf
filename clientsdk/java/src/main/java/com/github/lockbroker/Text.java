package com.github.lockbroker;

import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.regex.Pattern;

/** Refuses text that gRPC would alter or fail to carry, and quotes it. The rest of the rules are the broker's. */
final class Text {
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}]");

  private Text() {}

  static String name(String name) {
    return check("name", name, 512);
  }

  static String prefix(String prefix) {
    return check("prefix", prefix, 512);
  }

  static String owner(String owner) {
    return check("owner", owner, 256);
  }

  static String value(String value) {
    return check("value", value, 1024);
  }

  /** Returns a user's text as it is shown in a message. */
  static String quote(String text) {
    return '"' + escapeControls(text.replace("\\", "\\\\").replace("\"", "\\\"")) + '"';
  }

  /** Keeps text on one line, and from steering a terminal. */
  static String escapeControls(String text) {
    return CONTROL.matcher(text).replaceAll(found -> "\\\\u%04x".formatted((int) found.group().charAt(0)));
  }

  private static String check(String field, String text, int limit) {
    byte[] bytes = Objects.requireNonNull(text, field).getBytes(StandardCharsets.UTF_8);
    if (bytes.length > limit) {
      throw Failure.invalid(field + " has " + bytes.length + " bytes, and the limit is " + limit).toException();
    }
    // Half of a surrogate pair is sent as "?", which would make two names one.
    if (!new String(bytes, StandardCharsets.UTF_8).equals(text)) {
      throw Failure.invalid(field + " is not valid Unicode").toException();
    }
    return text;
  }
}
